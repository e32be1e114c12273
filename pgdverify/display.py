"""How a result shows itself in a notebook: the one place where the layers below reports reach up to it."""


class Displayed:
    def _repr_html_(self) -> str:
        from pgdverify.reports.html import notebook_html

        return notebook_html(self)
