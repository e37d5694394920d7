def user_dir() -> None:
    """Print the folder to give fairseq's --user-dir."""
    from ..text.binarize import USER_DIR

    print(USER_DIR)
