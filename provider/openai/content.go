package openai

import (
	"encoding/base64"
	"encoding/json"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

func dataURL(image steward.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// argumentsOf returns a call's arguments, the same however they were stored.
func argumentsOf(call *steward.Call) string {
	args, err := json.Marshal(call.Args)
	if err != nil || args[0] != '{' {
		return "{}" // servers parse the history's arguments, and fail on anything else
	}
	return string(args)
}

// callID leaves a model's own ids alone, since some servers keep state in them.
func callID(id string, own bool) string {
	if own {
		return id
	}
	return wire.PortableID(id)
}

// arguments is a call's arguments, or a piece of them. They should come as a
// string, but some servers send the object itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || !wire.Present(data) {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

// cacheCounts says how many of a prompt's tokens involved the cache.
type cacheCounts struct {
	Read  int `json:"cached_tokens"`
	Write int `json:"cache_write_tokens"`
}

// usage takes the cached tokens out of the prompt's, which include them.
func (c cacheCounts) usage(prompt, output int) steward.Usage {
	return steward.Usage{Input: max(prompt-c.Read-c.Write, 0), Output: output, CacheRead: c.Read, CacheWrite: c.Write}
}
