// Package tokens estimates sizes where no server has counted them.
package tokens

import "github.com/steward/steward"

const bytesPerToken = 4 // about right for English and for code

// In estimates the tokens of a request's text. It leaves out images and reasoning.
func In(req steward.Request) int {
	n := len(req.System)
	for _, tool := range req.Tools {
		n += len(tool.Description) + len(tool.Schema)
	}
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			switch {
			case p.Result != nil:
				n += len(p.Result.Text)
			case p.Call != nil:
				n += len(p.Call.Args)
			case p.Kind == steward.PartText:
				n += len(p.Text)
			}
		}
	}
	return (n + bytesPerToken - 1) / bytesPerToken
}
