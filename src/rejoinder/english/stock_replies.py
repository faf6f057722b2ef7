"""What the reader is told that the agent said, where its real words are not known."""

GREETING = "Hello. How can I help?"
CLOSINGS = ("Tell me if you need anything else.", "Can I help with anything else?")
OFFERS = (
    "Would you like to book it?",
    "Would you like to book {value}?",
    "Would that suit you?",
    "Did you mean {value}?",
    "Shall I look again, without insisting on {value}?",
)
QUESTIONS = {
    "date": "On which day?",
    "weekday": "On which day?",
    "time": "At what time?",
    "person": "In whose name?",
    "phone": "What is your phone number?",
    "email": "What is your email address?",
    "yes or no": "Do you need {slot}?",
    "number": "How many {slot} would you like?",
}
"""By the kind of slot that is asked for."""
PROMPTS = {
    "request": "Which {slot} would you like?",
    "select": "Which {slot} would you like?",
    "recommend": "I suggest {value}.",
    "inform": "The {slot} is {value}.",
    "list": "Here they are: 1. {value}. Say its number to choose one.",
    "alternative": "These would be free: 1. {value}.",
    "which": "You have these bookings: 1. {value}. Which one do you mean?",
    "offerbook": "Would you like to book it?",
    "confirm": "Here is the booking: {value}. Shall I book it?",
    "confirmcancel": "This would cancel {value}. Shall I cancel it?",
    "deskfailed": "Shall I try again?",
    "check": "Did you mean {value}?",
    "asktorelax": "Shall I look again without that?",
    "book": "I have booked it.",
    "offerbooked": "I have booked it.",
    "nooffer": "Sorry, nothing matches that.",
    "nomore": "Sorry, I have no other.",
    "nobook": "Sorry, I could not book that.",
    "reqmore": "Can I help with anything else?",
}
"""What the agent may have said, by the intent of its act."""
