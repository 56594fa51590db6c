package embedding

import (
	"context"
	"errors"
)

const weightsFile = "model.safetensors"

type hub struct{ endpoint, token, repo string }

// A Model embeds texts.
type Model struct{}

// ID names the weights.
func (s Source) ID() string { return "" }

// Download fetches the model.
func (s Source) Download(ctx context.Context, progress func(done, total int64)) error {
	return errors.ErrUnsupported
}

// Open maps the model into memory.
func (s Source) Open() (*Model, error) { return nil, errOff }

// Embed returns a vector of unit length for each text.
func (m *Model) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	return nil, errors.ErrUnsupported
}

// Dim is the length of a vector.
func (m *Model) Dim() int { return 0 }

// Close releases the model.
func (m *Model) Close() error { return nil }
