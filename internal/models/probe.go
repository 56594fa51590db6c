package models

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/steward/steward"
)

// Probe asks a model for one word, with no retry and no fallback. Variables in
// trial stand in for the home's, so that a key can be tried before it is saved.
// Wrap may count what the request used.
func (m *Models) Probe(ctx context.Context, spec Spec, trial map[string]string, wrap func(steward.Model) steward.Model) error {
	const patience = 2 * time.Minute // a local server may have to load the model
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%s did not answer in %v", spec, patience))
	defer cancel()

	getenv := func(name string) string { return cmp.Or(trial[name], m.home.Getenv(name)) }
	p := providerNamed(spec.Provider)
	model, err := p.connect(spec, getenv, tuning{maxTokens: 32, noCache: true})
	if err != nil {
		return err
	}
	// A tool is offered because some models reject tools, or tools with an effort.
	req := steward.Request{
		Messages: []steward.Message{{Role: steward.RoleUser, Parts: []steward.Part{steward.TextPart("Reply with the word OK.")}}},
		Tools:    []steward.Tool{{Name: "unused", Description: "Do not call.", Schema: []byte(`{"type":"object","properties":{}}`)}},
	}
	_, err = steward.Collect(wrap(withAdvice(model, p, spec, getenv)).Stream(ctx, req))
	return err
}

// Served lists the models of the local servers that are running.
func (m *Models) Served(ctx context.Context) []Spec {
	var specs []Spec
	for _, p := range Providers() {
		if !p.Local() {
			continue
		}
		names, err := listModels(ctx, p.New("", m.home.Getenv).BaseURL)
		if err != nil {
			m.log.DebugContext(ctx, "no models from "+p.Title, "error", err)
		}
		for _, name := range names {
			specs = append(specs, Spec{Provider: p.Name, Name: name})
		}
	}
	return specs
}

func listModels(ctx context.Context, baseURL string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(baseURL, "/")+"/models", nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	var list struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&list); err != nil {
		return nil, err
	}
	var names []string
	for _, model := range list.Data {
		names = append(names, model.ID)
	}
	return names, nil
}
