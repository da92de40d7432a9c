def event_name_in(data):
    return "act"


def last_answer(event_name):
    return '{"go": false, "why": "broken"}' if event_name else ""
