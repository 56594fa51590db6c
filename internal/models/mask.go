package models

import (
	"context"
	"iter"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/home"
)

// withoutSecrets masks what a model says, before it is logged or any face sees it.
func withoutSecrets(model steward.Model, secrets *home.Secrets) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			var held steward.Event // the end of the pieces so far, which may begin a secret
			for event, err := range model.Stream(ctx, req) {
				if event.Kind != held.Kind {
					// A reply that broke off may have done so in the middle of a secret.
					brokeOff := err != nil || event.Kind == steward.EventRetry
					if held.Text = secrets.Mask(held.Text); held.Text != "" && !brokeOff && !yield(held, nil) {
						return
					}
					held = steward.Event{Kind: event.Kind}
				}
				switch event.Kind {
				case steward.EventText, steward.EventThinking:
					if event.Text, held.Text = secrets.MaskSoFar(held.Text + event.Text); event.Text == "" {
						continue
					}
				case steward.EventReply:
					event.Message = maskReply(*event.Message, secrets)
				}
				if !yield(event, err) {
					return
				}
			}
		}
	})
}

// maskReply leaves calls, which must run as they were written, and signed reasoning, which the provider must get back unchanged.
func maskReply(reply steward.Message, secrets *home.Secrets) *steward.Message {
	reply.Parts = slices.Clone(reply.Parts)
	for i, part := range reply.Parts {
		if part.Kind == steward.PartText || part.Opaque == nil {
			reply.Parts[i].Text = secrets.Mask(part.Text)
		}
	}
	return &reply
}
