package assistant

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
)

// maxAttachment keeps an image within 5 MB once it is encoded, which is the
// APIs' limit. It is also more text than most context windows hold.
const maxAttachment = 3_750_000

// An Attachment is a text or an image that is sent with a message.
type Attachment struct {
	Name  string
	Text  string
	Image *steward.Image
}

// Blank says whether there is nothing in the attachment.
func (a Attachment) Blank() bool { return a.Image == nil && strings.TrimSpace(a.Text) == "" }

func (a Attachment) parts() []steward.Part {
	if a.Image != nil {
		return []steward.Part{steward.TextPart(fmt.Sprintf("<attachment name=%q/>", a.Name)), {Kind: steward.PartImage, Image: a.Image}}
	}
	return []steward.Part{steward.TextPart(fmt.Sprintf("<attachment name=%q>\n%s\n</attachment>", a.Name, a.Text))}
}

// ReadAttachment tells a text from an image by its content.
func ReadAttachment(name string, from io.Reader) (Attachment, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxAttachment+1))
	if err != nil {
		return Attachment{}, err
	}
	if len(data) > maxAttachment {
		return Attachment{}, fmt.Errorf("%s is larger than %.2f MB; name the file in your question instead, so that it can be searched and read in parts",
			name, maxAttachment/1e6)
	}
	mediaType := http.DetectContentType(data)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType) {
		return Attachment{Name: name, Image: &steward.Image{MediaType: mediaType, Data: data}}, nil
	}
	text := userfile.Decode(data)
	if mediaType == "application/pdf" || strings.Contains(text, "\x00") {
		return Attachment{}, fmt.Errorf("%s is neither text nor a PNG, JPEG, GIF or WebP image; convert it to one of these", name)
	}
	return Attachment{Name: name, Text: strings.TrimRight(strings.ToValidUTF8(text, "\uFFFD"), "\r\n")}, nil
}
