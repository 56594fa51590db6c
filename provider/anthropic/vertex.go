package anthropic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

const vertexVersion = "vertex-2023-10-16"

// Vertex says where on Google's Vertex AI a [Model] runs. Models may share one.
type Vertex struct {
	Project string // the Google Cloud project's id
	Region  string // such as "us-east5" or "eu"; the default is "global"

	// Tokens is asked for a token at each request, so it should cache them.
	// If it is nil, the first request looks for Google's default credentials.
	Tokens oauth2.TokenSource

	mu    sync.Mutex
	found oauth2.TokenSource
}

func (m *Model) vertexEndpoint(ctx context.Context) (wire.Endpoint, error) {
	v := m.Vertex
	region := cmp.Or(v.Region, "global")
	if v.Project == "" {
		return wire.Endpoint{}, errors.New("no Google Cloud project is set")
	}
	// The region becomes part of the name of the host that gets the token.
	if strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return wire.Endpoint{}, fmt.Errorf("%q is not a region, such as us-east5 or global", region)
	}
	token, err := v.token(ctx)
	if err != nil {
		return wire.Endpoint{}, err
	}
	return wire.Endpoint{
		Model:   m.label(),
		BaseURL: withoutVersion(cmp.Or(m.BaseURL, "https://"+vertexHost(region))),
		Path: fmt.Sprintf("v1/projects/%s/locations/%s/publishers/anthropic/models/%s:streamRawPredict",
			url.PathEscape(v.Project), region, url.PathEscape(vertexName(m.Name))),
		Header: wire.Header(m.Header, "Authorization", wire.Bearer(token)),
		Client: m.HTTPClient,
	}, nil
}

func vertexHost(region string) string {
	switch region {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + region + ".rep.googleapis.com"
	}
	return region + "-aiplatform.googleapis.com"
}

// vertexName puts the "@" that Vertex wants before a model's date.
func vertexName(name string) string {
	i := strings.LastIndexByte(name, '-')
	if _, err := time.Parse("20060102", name[i+1:]); err != nil || i < 0 {
		return name
	}
	return name[:i] + "@" + name[i+1:]
}

// token fetches in the background, since a TokenSource cannot be cancelled.
func (v *Vertex) token(ctx context.Context) (string, error) {
	type outcome struct {
		token *oauth2.Token
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		var source oauth2.TokenSource
		if source, o.err = v.source(ctx); o.err == nil {
			o.token, o.err = source.Token()
		}
		done <- o
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case o := <-done:
		if o.err != nil {
			return "", tokenFailure(o.err)
		}
		return o.token.AccessToken, nil
	}
}

func (v *Vertex) source(ctx context.Context) (oauth2.TokenSource, error) {
	if v.Tokens != nil {
		return v.Tokens, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.found == nil {
		// The source keeps its context for every later refresh.
		ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: time.Minute})
		found, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return nil, err
		}
		v.found = found
	}
	return v.found, nil
}

func tokenFailure(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return wire.Unreachable("Google's token service", err)
	}
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if ok && refused.Response != nil && refused.Response.StatusCode >= http.StatusInternalServerError {
		return &steward.APIError{Message: "Google's token service failed", Temporary: true, Err: err}
	}
	return &steward.APIError{Message: "no usable Google credentials (try `gcloud auth application-default login`)", Err: err}
}
