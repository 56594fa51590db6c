package openai

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// A Preset describes a provider that speaks OpenAI's API.
type Preset struct {
	Name        string // becomes [Model.Provider]
	BaseURL     string
	KeyVariable string // the variable that holds its key; "" for a local server, which needs none
	URLVariable string // the variable that replaces BaseURL
}

// Presets lists the known providers: openai, openrouter, gemini, deepseek,
// ollama and llamacpp. More may be added.
func Presets() []Preset {
	return []Preset{
		{defaultProvider, defaultBaseURL, "OPENAI_API_KEY", "OPENAI_BASE_URL"},
		{"openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"},
		{"gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "GEMINI_BASE_URL"},
		{"deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"},
		{"ollama", "http://127.0.0.1:11434/v1", "", "OLLAMA_HOST"},
		{"llamacpp", "http://127.0.0.1:8080/v1", "", "LLAMACPP_BASE_URL"},
	}
}

// New returns the provider's named model. It asks getenv, which is usually
// [os.Getenv], for the preset's own two variables and no others.
//
// The address of a local server may be as short as "host", "host:port" or ":port".
func (p Preset) New(name string, getenv func(string) string) *Model {
	m := &Model{Name: name, Provider: p.Name, BaseURL: p.BaseURL}
	if p.KeyVariable != "" {
		m.APIKey = getenv(p.KeyVariable)
	}
	if p.URLVariable == "" {
		return m
	}
	switch address := strings.TrimSpace(getenv(p.URLVariable)); {
	case address == "":
	case p.KeyVariable == "":
		m.BaseURL = p.localURL(address)
	default:
		m.BaseURL = address
	}
	return m
}

// localURL completes an address as Ollama completes OLLAMA_HOST. One that
// makes no sense is returned as it is, for the first request to report.
func (p Preset) localURL(address string) string {
	full := address
	if !strings.Contains(address, "://") {
		hostPort, path, _ := strings.Cut(address, "/")
		host, port, err := net.SplitHostPort(hostPort)
		if usual, parseErr := url.Parse(p.BaseURL); err != nil && parseErr == nil {
			host, port = strings.Trim(hostPort, "[]"), usual.Port()
		}
		full = "http://" + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port) + "/" + path
	}
	u, err := url.Parse(full)
	if err != nil {
		return address
	}
	// The same variable tells the server where to listen, so it may say "everywhere".
	if net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = strings.TrimSuffix("127.0.0.1:"+u.Port(), ":")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1") + "/v1"
	return u.String()
}
