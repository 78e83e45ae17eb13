"""Invented content that every producer is run on."""

# A question, the stub's answer, and the word that a right answer holds. The third is wrong.
CASES = [
    ("how much is a day pass", "A day pass is 9 euros.", "euros"),
    ("the dock will not release my bike", "Press the red button.", "button"),
    ("I lost my helmet", "Rides are free.", "kiosk"),
    ("is there a night fee", "The night fee is 4 euros.", "euros"),
]
ANSWERS = {question: answer for question, answer, _ in CASES}
NOTES = ["Passes last 24 hours.", "Docks open at six."]
TEMPLATE = "Answer briefly. Rider asks: {}"
