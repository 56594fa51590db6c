package document

import (
	"bytes"
	"context"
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

const (
	maxPixels    = 52_000_000 // of an image that must be decoded; a phone's 50 megapixels fit
	scaledPixels = 3_200_000  // more than models look at, and within maxImageBytes even as noise
)

type imageFormat struct {
	mediaType string
	header    func(io.Reader) (image.Config, error)
	decode    func(io.Reader) (image.Image, error)
}

func imageFormatOf(head []byte) (imageFormat, bool) {
	switch {
	case has(head, 0, "\x89PNG\r\n\x1A\n"):
		return imageFormat{"image/png", png.DecodeConfig, png.Decode}, true
	case has(head, 0, "\xFF\xD8\xFF"):
		return imageFormat{"image/jpeg", jpeg.DecodeConfig, jpeg.Decode}, true
	case has(head, 0, "GIF87a"), has(head, 0, "GIF89a"):
		return imageFormat{"image/gif", gif.DecodeConfig, gif.Decode}, true
	case has(head, 0, "RIFF") && has(head, 8, "WEBP"):
		return imageFormat{"image/webp", webp.DecodeConfig, webp.Decode}, true
	}
	return imageFormat{}, false
}

func readImage(ctx context.Context, data []byte) (*Document, error) {
	f, _ := imageFormatOf(data)
	damaged := func(err error) error {
		return fmt.Errorf("the %s file is damaged (%w); get a new copy", f.mediaType, err)
	}
	size, err := f.header(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(err)
	}
	note := fmt.Sprintf("%s, %dx%d pixels", f.mediaType, size.Width, size.Height)
	switch pixels := int64(size.Width) * int64(size.Height); {
	case pixels > 0 && len(data) <= maxImageBytes && max(size.Width, size.Height) <= maxImageSide:
		return &Document{Image: &steward.Image{MediaType: f.mediaType, Data: data}, note: note}, nil
	case pixels < 1 || pixels > maxPixels:
		return nil, fmt.Errorf("the image has %dx%d pixels, and must have 1 to %d million; make a scaled copy and read that",
			size.Width, size.Height, maxPixels/1_000_000)
	}
	original, err := f.decode(interruptible{ctx, bytes.NewReader(data)})
	if err != nil {
		return nil, damaged(err)
	}
	small := upright(shrink(ctx, original), orientationOf(data))
	var out bytes.Buffer
	if err := jpeg.Encode(&out, small, &jpeg.Options{Quality: 85}); err != nil {
		return nil, err
	}
	note += fmt.Sprintf(", shown as a JPEG of %dx%d", small.Rect.Dx(), small.Rect.Dy())
	return &Document{Image: &steward.Image{MediaType: "image/jpeg", Data: out.Bytes()}, note: note}, nil
}
