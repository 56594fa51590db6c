package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward"
)

// A Resource is something that a server lets us read, or a family of such things.
type Resource struct {
	URI         string `json:"uri"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	MediaType   string `json:"media_type,omitempty"`
	// Template says that URI has blanks to fill in, as in "notes://{id}" (RFC 6570).
	Template bool `json:"template,omitempty"`
}

var resourceLists = []catalog[Resource]{
	{method: "resources/list", member: "resources", offered: offersResources, parse: parseResource},
	{method: "resources/templates/list", member: "resourceTemplates", offered: offersResources, parse: parseResource},
}

func offersResources(offers *sdk.ServerCapabilities) bool { return offers.Resources != nil }

func parseResource(raw json.RawMessage) (Resource, string, error) {
	r := salvage[struct {
		URI         string `json:"uri"`
		Template    string `json:"uriTemplate"`
		Name        string `json:"name"`
		Description string `json:"description"`
		MediaType   string `json:"mimeType"`
	}](raw)
	uri := cmp.Or(r.Template, r.URI)
	if uri == "" {
		return Resource{}, "", errors.New("it has no URI")
	}
	return Resource{URI: uri, Name: r.Name, Description: r.Description, MediaType: r.MediaType, Template: r.Template != ""}, uri, nil
}

// Resources lists the server's resources and then its templates, if it has any.
func (c *Client) Resources(ctx context.Context) ([]Resource, error) {
	var all []Resource
	for _, list := range resourceLists {
		resources, err := list.fetch(ctx, c)
		if err != nil {
			return nil, c.server.blame(err)
		}
		all = append(all, resources...)
	}
	return all, nil
}

// ReadResource returns a resource's text and images, and describes anything
// else that it holds. If it has several parts, each is headed by its URI.
func (c *Client) ReadResource(ctx context.Context, uri string) (steward.Result, error) {
	raw, err := c.converse(ctx, request{method: "resources/read", URI: uri})
	if err != nil {
		return steward.Result{}, c.server.blame(fmt.Errorf("reading %s: %w", uri, err))
	}
	all := salvage[struct {
		Contents []contents `json:"contents"`
	}](raw).Contents
	if len(all) == 1 {
		return resultOf([]steward.Part{all[0].part()}), nil
	}
	var parts []steward.Part
	for _, one := range all {
		parts = append(parts, one.labelled()...)
	}
	return resultOf(parts), nil
}
