package toolbox

import (
	"bytes"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/webp"

	"github.com/steward/steward"
)

// An image that a provider refuses fails the whole request, so these are the
// limits of the strictest one. The size is 5 MB once it is in base64.
const (
	maxImageBytes = 3_750_000
	maxImageSide  = 8000
)

type imageFormat struct {
	mediaType string
	header    func(io.Reader) (image.Config, error)
}

func imageFormatOf(head []byte) (imageFormat, bool) {
	at := func(offset int, magic string) bool {
		return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
	}
	switch {
	case at(0, "\x89PNG\r\n\x1A\n"):
		return imageFormat{"image/png", png.DecodeConfig}, true
	case at(0, "\xFF\xD8\xFF"):
		return imageFormat{"image/jpeg", jpeg.DecodeConfig}, true
	case at(0, "GIF87a"), at(0, "GIF89a"):
		return imageFormat{"image/gif", gif.DecodeConfig}, true
	case at(0, "RIFF") && at(8, "WEBP"):
		return imageFormat{"image/webp", webp.DecodeConfig}, true
	}
	return imageFormat{}, false
}

func (f imageFormat) read(file io.Reader) (steward.Result, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxImageBytes+1))
	if err != nil {
		return steward.Result{}, err
	}
	if len(data) > maxImageBytes {
		return steward.Result{}, fmt.Errorf("the image is over %g MB; make a smaller copy and read that", maxImageBytes/1e6)
	}
	size, err := f.header(bytes.NewReader(data))
	if err != nil {
		return steward.Result{}, fmt.Errorf("the image is damaged (%w); get a new copy", err)
	}
	if min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > maxImageSide {
		return steward.Result{}, fmt.Errorf("the image has %dx%d pixels, and a side must have 1 to %d; make a scaled copy and read that",
			size.Width, size.Height, maxImageSide)
	}
	return steward.Result{
		Text:   fmt.Sprintf("[%s, %dx%d pixels]", f.mediaType, size.Width, size.Height),
		Images: []steward.Image{{MediaType: f.mediaType, Data: data}},
	}, nil
}
