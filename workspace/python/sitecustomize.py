"""Makes an editable install of the user's checkout import the worktree's files instead.

forks puts this folder on PYTHONPATH for the commands in a worktree. Python imports this module as
it starts, after the .pth files have added their folders and finders.
"""


def _redirect_imports():
    import os
    import sys

    checkout = os.environ.get("FORKS_CHECKOUT")
    worktree = os.environ.get("FORKS_WORKTREE")
    if not checkout or not worktree:
        return

    def is_within(folder, path):
        return (path + os.sep).startswith(os.path.join(folder, ""))

    def other_worktrees():
        """Another fork's setup may have installed its own worktree into a shared environment."""
        records = os.path.join(checkout, ".git", "worktrees")
        for name in os.listdir(records) if os.path.isdir(records) else []:
            try:
                with open(os.path.join(records, name, "gitdir"), "rb") as record:
                    yield os.path.dirname(os.fsdecode(record.read().strip()))
            except OSError:
                continue

    copies = [*other_worktrees(), checkout]
    installations = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]

    def in_worktree(path):
        real = os.path.realpath(path)
        if is_within(worktree, real) or "site-packages" in real.split(os.sep):
            return path
        for copy in copies:
            if is_within(copy, real):
                is_python = any(
                    prefix != copy and is_within(copy, prefix) and is_within(prefix, real)
                    for prefix in installations
                )
                return path if is_python else worktree + real[len(copy) :]
        return path

    class RedirectedFinder:
        def __init__(self, finder):
            self.finder = finder

        def __getattr__(self, name):
            return getattr(self.finder, name)

        def find_spec(self, name, path=None, target=None):
            spec = self.finder.find_spec(name, path, target)
            if not spec or not spec.has_location or in_worktree(spec.origin) == spec.origin:
                return spec
            from importlib.util import spec_from_file_location

            file = in_worktree(spec.origin)
            return spec_from_file_location(name, file) if os.path.exists(file) else None

    def is_from_install(finder):
        module = getattr(finder, "__module__", "")
        is_pythons_own = module.startswith(("_frozen_", "importlib", "_distutils_hack"))
        return hasattr(finder, "find_spec") and not is_pythons_own

    own_folder = os.path.dirname(__file__)
    sys.path[:] = [
        in_worktree(path) if os.path.isabs(path) and path != own_folder else path
        for path in sys.path
    ]
    sys.meta_path[:] = [
        RedirectedFinder(finder) if is_from_install(finder) else finder for finder in sys.meta_path
    ]


def _run_hidden_module():
    """This file hides any other sitecustomize, such as Debian's or Homebrew's."""
    import os
    import sys
    from importlib.machinery import PathFinder

    # A check that runs forks can have another installation's copy of this folder on the path.
    own_ending = os.path.join("workspace", "python")
    others = [path for path in sys.path if not path.endswith(own_ending)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


_redirect_imports()
_run_hidden_module()
