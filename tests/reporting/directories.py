def read_files(directory):
    """Return the content of every file under `directory`, by relative POSIX path."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
