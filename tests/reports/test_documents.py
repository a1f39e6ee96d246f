"""Pages made by hand, with the names that version 0.1.0 taught."""

import subprocess
import sys
from base64 import b64encode

import bayeszoo as bz
from bayeszoo.reports.document import Code, Document, Maths, Paragraph, Picture, Plate, Section, Span, Table
from bayeszoo.reports.figures import label, line, panel, plate, styled
from bayeszoo.reports.markdown import write_document, write_markdown
from bayeszoo.reports.page import write_page
from bayeszoo.reports.palette import look


def test_a_page_by_the_released_names(tmp_path):
    with styled():
        axes = panel(x="degree", y="log evidence")
        axes.plot([0, 1, 2], [-3, -1, -2], **line("nuts"))
        axes.annotate(label("$5 or $6"), (1, -2))
        figure = plate("Evidence", "Higher is better.", [axes])
    [picture], document = figure.pictures, Document("A page", "", [Section("Results", [figure])])
    assert all(text in picture.svg for text in (">log evidence<", ">$5 or $6<", look("nuts").color))

    write_page(document, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<h2>Results</h2>" in page and b64encode(picture.svg.encode()).decode() in page
    write_document(document, tmp_path / "page.md")
    assert "## Results" in (tmp_path / "page.md").read_text("utf-8")
    assert (tmp_path / "page-figures/1.svg").read_text("utf-8") == picture.svg
    write_markdown(bz.fit("beta-bernoulli", method="exact"), tmp_path / "report.md")
    assert "## Posterior" in (tmp_path / "report.md").read_text("utf-8")


def test_no_string_of_a_document_is_markup(tmp_path, parsed):
    def page(text):
        kinds = tuple(Span(text, kind, text) for kind in ("", "strong", "quiet", "code", "method", "verdict"))
        picture = Picture("<svg/>", text, 10, 10)
        blocks = [
            *(Paragraph(text), Paragraph(kinds), Code(text), Plate(text, text, [picture], [picture])),
            Table([text, text], [[text, text], [kinds, kinds]], groups=[(text, 2)]),
        ]
        sections = [Section(text, blocks), Section(text, blocks, folded=True), Section(text, [Maths([text])])]
        write_page(Document(text, text, sections), tmp_path / "page.html")
        return parsed((tmp_path / "page.html").read_text("utf-8"))

    awkward, plain = page("\"'><xy> &lt; {{ 7 * 7 }} \x1b"), page("plain")
    assert [(tag, *each) for tag, each in awkward.tags] == [(tag, *each) for tag, each in plain.tags]
    assert awkward.text.count("\"'><xy> &lt; {{ 7 * 7 }} \\x1b") == plain.text.count("plain") - 1  # not as maths
    assert "\x1b" not in awkward.source


def test_code_keeps_its_lines_and_a_name_breaks_only_at_its_indices(tmp_path, parsed):
    code = "fit --set a=1\n    --out-dir x - y\n"
    write_page(Document("", "", [Code(code), Table([], [["precision[first,second]", "1"]])]), tmp_path / "page.html")
    page = parsed((tmp_path / "page.html").read_text("utf-8"))
    assert code in page.text and "<span>--out-dir</span>" in page.source
    assert ">precision<wbr>[first,<wbr>second]</th>" in page.source


def test_a_notebook_gets_names_as_text(awkward_run, awkward_names, parsed):
    fragment = parsed(awkward_run._repr_html_())
    assert "script" not in {tag for tag, _ in fragment.tags}
    assert all(f"w[{name}]" in fragment.text for name in awkward_names)


def test_a_comparison_in_the_terminal_loads_no_plots_and_no_templates():
    code = "import sys, bayeszoo.reports.terminal.comparison; print(*sys.modules)"
    assert not {"matplotlib", "jinja2"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
