"""Search, booking and cancellation, each as steps from one state to the next."""
