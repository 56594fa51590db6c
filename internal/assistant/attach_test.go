package assistant

import (
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestAttachmentsAreConverted(t *testing.T) {
	const pdf = "%PDF-1.4\n1 0 obj <<>> stream\n/F 9 Tf (words) Tj\nendstream endobj trailer <</Root <</Pages <</Contents 1 0 R>>>>>> %%EOF"
	for file, want := range map[string]string{
		"plain\n":            "<attachment name=\"f\">\nplain\n</attachment>",
		"caf\xE9":            "note=\"Not UTF-8; Windows-1252 was assumed.\">\ncafé\n",
		"<html><h1>Tea</h1>": "source.\">\n# Tea\n",
		pdf:                  "[Page 1 of 1]\nwords\n",
	} {
		attachment := testkit.Must(ReadAttachment("f", strings.NewReader(file)))
		testkit.Contains(t, attachment.parts()[0].Text, want)
	}
}

func TestUnreadableAttachments(t *testing.T) {
	for want, file := range map[string]string{
		"f: this is a binary file": "\x00\x01", "f: the PDF is damaged": "%PDF-1.4", "larger than 3.75 MB": strings.Repeat("a", maxAttachment+1),
	} {
		_, err := ReadAttachment("f", strings.NewReader(file))
		testkit.Fails(t, err, want)
	}
}
