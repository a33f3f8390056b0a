class Settings:
    level = 1


def process(image):
    return {"level": Settings.level}
