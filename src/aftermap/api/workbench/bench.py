"""The workbench: what each request does."""


class Workbench:
    pass
