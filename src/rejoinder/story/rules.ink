// The rules, which are the same for every case. Fear is counted in hundredths.

CONST ASK = 0
CONST CONFIRM = 1
CONST PACIFY = 2
CONST PRESS = 3
CONST SHOW = 4

VAR who = 0          // the suspect in the chair
VAR steps = 0
VAR lies = 0
VAR watching = false
VAR lied = false     // these three describe the latest reply
VAR caught = false
VAR disputed = false
VAR answered = ()    // the notebook, as lists of facts
VAR unchecked = ()
VAR doubted = ()
VAR proved = ()
VAR wrong = ()       // hidden from the detective

=== interview ===
{steps >= MAX_STEPS:
    Time is up.
    -> verdict
}
~ temp open = hers() - known - answered
~ temp settled = (hers() ^ answered) - doubted - proved
~ temp showable = (hers() ^ evidence) - proved
+ {open} [Ask] -> questions(ASK, open)
+ {hers() ^ doubted} [Ask again what is in doubt] -> questions(ASK, hers() ^ doubted)
+ {settled} [Check an earlier answer] -> questions(ASK, settled)
+ {MAY_CONFIRM && LIST_COUNT(hers() ^ known)} [Confirm what you know] -> questions(CONFIRM, hers() ^ known)
+ {MAY_SHOW && LIST_COUNT(showable)} [Show evidence] -> questions(SHOW, showable)
+ {MAY_PACIFY} [Pacify] -> pacify ->
+ {MAY_PRESS} [Press] -> press ->
+ {SUSPECTS > 1} [Turn to someone else] -> summon ->
+ {LIST_COUNT(answered) == UNKNOWN} [Close the interrogation] -> close
- -> interview

=== aftermath(act) ===
{caught && act == CONFIRM:
    {detective()}: {line_caught()}
}
{disputed:
    {detective()}: {line_disputed()}
}
({name()} looks {band()}.{watching: Fear {fear()} of 100.}{watching && lied: That was a lie.})
->->

=== pacify ===
~ move(PACIFY, (), 0 - PACIFY_BY)
{detective()}: {line_pacify()}
{name()}: {line_calmed()}
-> aftermath(PACIFY)

=== press ===
~ move(PRESS, (), PRESS_BY)
{detective()}: {line_press()}
{name()}: {caught:{line_cracks()}|{line_holds()}}
-> aftermath(PRESS)

=== pause ===
+ [Go on]
- ->->

=== close ===
{detective()}: {line_close()}
-> verdict

=== verdict ===
Steps taken: {steps}. Lies told: {lies}. True answers: {LIST_COUNT(answered - wrong)} of {UNKNOWN}.
-> untruths

=== function respond(act, fact, change, ref level, threshold, cover_after, ref asked, ref found_out, ref told) ===
~ level = MAX(0, MIN(100, level + change))
~ die = (die * DIE_FACTOR) % DIE_FACES
~ temp covering = asked >= cover_after && not found_out
~ temp frightened = level >= threshold
~ temp unlucky = BY_CHANCE && die < DIE_FACES * lying_chance(level, threshold)
~ lied = (act == ASK || act == CONFIRM) && (covering || frightened || unlucky)
~ temp trusted = (answered - doubted) ? fact
~ temp differs = trusted && (wrong ? fact) != lied
~ temp her_own = told ? fact
~ caught = (act == CONFIRM && lied) || (act == PRESS && covering && frightened) || (act == SHOW && differs && her_own)
~ disputed = act == ASK && differs
~ steps++
{lied:
    ~ lies++
}
{caught:
    ~ found_out = true
    ~ doubted += unchecked ^ told
}
{caught || act == CONFIRM:
    ~ unchecked -= told
}
{act == ASK:
    ~ asked++
}
{act == ASK || act == SHOW:
    ~ note(act, fact, trusted, her_own)
    ~ forget_teller(fact)
    ~ told += fact
}

=== function note(act, fact, trusted, her_own) ===
~ answered += fact
~ doubted -= fact
~ wrong -= fact
{lied:
    ~ wrong += fact
}
{
- act == SHOW:
    ~ proved += fact
    ~ unchecked -= fact
- disputed:
    ~ doubted += fact
    ~ unchecked -= fact
- not trusted:
    ~ unchecked += fact
- not her_own:
    ~ unchecked -= fact
}

=== function lying_chance(level, threshold) ===
~ temp x = PEAK * MIN(FLOAT(level), FLOAT(threshold)) / FLOAT(threshold)
~ return hazard(x) / hazard(PEAK)

=== function hazard(x) ===
~ return POW(x, SHAPE - 1) / (1 + POW(x, SHAPE))
