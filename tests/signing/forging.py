"""Ways of changing our own documents, for the tests of what `verify` notices."""

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.generic import DictionaryObject, NameObject
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from signing.ceremony import signed_unchecked, updated

from passline.report.manifest import Manifest, facts_of
from passline.signing import writing
from passline.signing.documents import open_document


def dictionary(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def first_page(writer):
    return writer.find_page_for_modification(0)[0]


def on_the_first_page(**entries):
    def change(writer):
        page = first_page(writer).get_object()
        page.update(dictionary(**entries))
        writer.update_container(page)

    return change


def form_field(writer, index):
    field = writer.root["/AcroForm"]["/Fields"][index]
    writer.update_container(field)
    return field


def replace_attachments(writer, files):
    entries = writer.root["/Names"]["/EmbeddedFiles"]["/Names"]
    for name, content in files.items():
        reference = entries[list(entries).index(name) + 1]["/EF"].raw_get("/F")
        writer.mark_update(reference)
        writer.objects[(0, reference.idnum)] = generic.StreamObject(stream_data=content)


def rebuilt(report, changes, **in_manifest):
    """The embedded files with some replaced, under a manifest that fits them."""
    embedded = dict(open_document(report.unsigned).embedded) | changes
    manifest = Manifest.model_validate_json(embedded.pop("manifest.json"))
    in_manifest["files"] = manifest.files | facts_of(embedded) | in_manifest.get("files", {})
    return embedded | {"manifest.json": manifest.model_copy(update=in_manifest).to_json()}


def forged(acceptance, shown, embedded):
    """One report's pages around other embedded files, signed by everyone."""
    content = updated(shown.unsigned, lambda writer: replace_attachments(writer, embedded))
    return signed_unchecked(content, shown.boxes, acceptance.keys)


def signed_with_change(monkeypatch, change, *arguments):
    """The change is made inside the signer's own revision."""

    def changed_writer(stream):
        writer = IncrementalPdfFileWriter(stream)
        change(writer)
        return writer

    with monkeypatch.context() as patch:
        patch.setattr(writing, "IncrementalPdfFileWriter", changed_writer)
        return signed_unchecked(*arguments)
