package persona

import (
	"context"
	"crypto/sha256"
	_ "embed" // the prompt
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
)

// SoulFile is in the home, and is free text about voice.
const SoulFile = "SOUL.md"

const (
	soulKey    = "soul.md"
	failureKey = "soul.md.failure" // the last attempt, if it failed

	maxSoul     = 32 << 10 // bytes that the model reads
	maxGuidance = 1200     // bytes that go with every request
	soulTimeout = time.Minute
	retryPause  = 6 * time.Hour
)

//go:embed soul.md
var soulPrompt string

// ErrNotAsked is for a model to wrap when it has sent nothing, so that trying again is free.
var ErrNotAsked = errors.New("no request was sent")

// Soul returns the guidance that [SoulFile] stands for. It asks the model only
// about a text that is new, and only once however many callers there are. With
// an error comes the last good guidance. A failed attempt is reported once, and
// is not repeated for some hours unless the text changes.
func (v Voice) Soul(ctx context.Context, model steward.Model) (guidance string, err error) {
	text, err := userfile.Read(v.Home.Path(SoulFile))
	if text = strings.TrimSpace(text); err != nil {
		last, loading := v.load(ctx, soulKey)
		return last.value, errors.Join(err, loading)
	} else if text == "" {
		return "", nil
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	guidance, due, err := v.standing(ctx, hash)
	if !due {
		return guidance, err
	}
	lock, err := v.lock(ctx, soulKey)
	if err != nil {
		return guidance, err
	}
	defer lock.Close()
	if guidance, due, err = v.standing(ctx, hash); !due { // whoever had the lock has seen to it
		return guidance, err
	}

	fresh, err := v.distil(ctx, model, text)
	switch lasting := context.WithoutCancel(ctx); {
	case err == nil:
		return fresh, errors.Join(v.save(lasting, soulKey, fresh, hash), v.remove(lasting, failureKey))
	case ctx.Err() != nil, errors.Is(err, ErrNotAsked):
		return guidance, err
	default:
		return guidance, errors.Join(
			fmt.Errorf("%w; it is tried again when it changes, or in %.0f hours", err, retryPause.Hours()),
			v.save(lasting, failureKey, v.Home.Secrets.Mask(err.Error()), hash))
	}
}

// standing returns the stored guidance, and whether the text with that hash is due to replace it.
func (v Voice) standing(ctx context.Context, hash string) (guidance string, due bool, _ error) {
	good, err := v.load(ctx, soulKey)
	if err != nil || good.hash == hash {
		return good.value, false, err
	}
	failure, err := v.load(ctx, failureKey)
	return good.value, err == nil && (failure.hash != hash || time.Since(failure.updated.Time) >= retryPause), err
}

func (v Voice) distil(ctx context.Context, model steward.Model, soul string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, soulTimeout, errors.New("the model did not answer within a minute"))
	defer cancel()
	guidance, err := v.rewrite(ctx, model, soulPrompt, "<soul>\n"+clip(v.Home.Secrets.Mask(soul), maxSoul)+"\n</soul>")
	return clip(guidance, maxGuidance), err
}

// clip cuts text to size, at the end of a line or a sentence if one is near.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	text = text[:size]
	if end := strings.LastIndexAny(text, ".\n"); end > size/2 {
		text = text[:end+1]
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}
