from deskmate.edits.modules.project import Project


def project_of(files):
    lines = {name: text.splitlines() for name, text in files.items()}
    return Project(sorted(files), lines.get, files.__contains__)
