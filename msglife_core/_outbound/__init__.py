"""The one path out: submit, dispatch, attempt, settle."""
