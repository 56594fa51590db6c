package assistant

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/document"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/session"
)

// maxAttachment is more text than most context windows hold.
const maxAttachment = 3_750_000

// An Attachment is a text or an image that is sent with a message.
type Attachment struct {
	Name  string
	Text  string
	Note  string // what conversion has changed or assumed
	Image *steward.Image

	outside bool // it is a report that came of outside content
}

// Blank says whether there is nothing in the attachment.
func (a Attachment) Blank() bool { return a.Image == nil && strings.TrimSpace(a.Text) == "" }

func (a Attachment) parts() []steward.Part {
	tag := fmt.Sprintf("<attachment name=%q", a.Name)
	if a.Note != "" {
		tag += fmt.Sprintf(" note=%q", a.Note)
	}
	if a.Image != nil {
		return []steward.Part{steward.TextPart(tag + "/>"), {Kind: steward.PartImage, Image: a.Image}}
	}
	return []steward.Part{steward.TextPart(tag + ">\n" + fenceIf(a.outside, a.Text) + "\n</attachment>")}
}

// Typed returns what the user wrote in a message, and the names of its attachments.
func Typed(m steward.Message) (text string, attachments []string) {
	last := len(m.Parts) - 1
	m.Parts = slices.Clone(m.Parts)
	for i, part := range m.Parts {
		var name string
		if _, err := fmt.Sscanf(part.Text, "<attachment name=%q", &name); err == nil && i < last {
			attachments, m.Parts[i].Text = append(attachments, name), ""
		}
	}
	return session.Said(m), attachments
}

// ReadAttachment reads a text, a document or an image, which it tells apart by
// their content. A conversion has a time limit, but from may block for ever, so
// a caller that must stay responsive runs this in a goroutine.
func ReadAttachment(name string, from io.Reader) (Attachment, error) {
	doc, err := document.Open(context.Background(), from, document.Options{Name: name})
	if err != nil {
		return Attachment{}, fmt.Errorf("%s: %w", name, err)
	}
	if doc.Image != nil {
		return Attachment{Name: name, Image: doc.Image}, nil
	}
	text, err := io.ReadAll(io.LimitReader(doc.Text, maxAttachment+1))
	if err != nil {
		return Attachment{}, err
	}
	if len(text) > maxAttachment {
		return Attachment{}, fmt.Errorf("the text of %s is larger than %.2f MB; name the file in your question instead, so that it can be searched and read in parts",
			name, maxAttachment/1e6)
	}
	note := doc.Note()
	if doc.FromHTML {
		note = strings.TrimSpace(note + " HTML as Markdown; read_file with raw=true shows a file's source.")
	}
	return Attachment{Name: name, Note: note, Text: strings.TrimRight(strings.ToValidUTF8(string(text), "\uFFFD"), "\r\n")}, nil
}

// AttachFile is [ReadAttachment] for a file. A marked report marks the session that it is sent to.
func (a *Assistant) AttachFile(ctx context.Context, name, path string) (Attachment, error) {
	path, err := userfile.ExpandHome(path)
	if err != nil {
		return Attachment{}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return Attachment{}, err
	}
	defer f.Close()
	attachment, err := ReadAttachment(name, f)
	if err != nil {
		return Attachment{}, err
	}
	if path, err = userfile.Abs(path); err == nil {
		path, err = userfile.Resolve(path)
	}
	if err != nil {
		return Attachment{}, err
	}
	marked, err := a.ReportFiles().MarkedIn(ctx, path)
	attachment.outside = len(marked) > 0
	return attachment, err
}
