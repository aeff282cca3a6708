"""What to call a browser until its user names it."""

# Each browser also names those that it descends from, so the order matters.
_BROWSERS = {
    "Edg": "Edge",
    "OPR/": "Opera",
    "SamsungBrowser": "Samsung Internet",
    "Firefox": "Firefox",
    "FxiOS": "Firefox",
    "CriOS": "Chrome",
    "Chrome": "Chrome",
    "AppleWebKit": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "Windows": "Windows",
    "Macintosh": "Mac",
    "CrOS": "ChromeOS",
    "Linux": "Linux",
}


def device_name(user_agent: str) -> str:
    found = [
        next((name for sign, name in table.items() if sign in user_agent), "")
        for table in (_SYSTEMS, _BROWSERS)
    ]
    return " · ".join(filter(None, found)) or user_agent.partition("/")[0][:40] or "?"
