// Package config makes a ready agent from a JSON file or from environment
// variables. The keys are those of the Python library air-agent, and all are
// optional:
//
//	model            default "gpt-4o", on OpenAI or a server that imitates it
//	api_key          default $OPENAI_API_KEY
//	base_url         default $OPENAI_BASE_URL, or else OpenAI's
//	default_headers  an object, added to each request
//	system_prompt
//	max_iterations   replies before the model is told to wrap up; default 20
//	tool_timeout     seconds; default 30
//	skills_dir       a folder of skills, whose bodies the model fetches with use_skill
//	mcp_servers      a list of {command, args, env} or {url, headers}
//	builtin_tools    an object with the keys below
//
// The keys of builtin_tools set up package [toolbox], and have its defaults:
//
//	enabled              default true
//	tools                names; default all
//	allowed_directories  default the current folder
//	blocked_commands     added to the built-in blocklist
//	default_timeout      seconds for a shell command
//	max_read_size, max_find_results, max_grep_results, max_list_entries, max_output_bytes
//
// A path may start with "~", and a relative one starts at the current folder.
// An MCP tool keeps its own name, and replaces any earlier tool of that name.
//
// The toolbox is on by default, and its run_shell is not confined: read the
// warning in package [toolbox].
package config

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/mcp"
	"github.com/steward/steward/provider/openai"
	"github.com/steward/steward/skill"
	"github.com/steward/steward/toolbox"
)

// An Agent is a [steward.Agent] with the MCP servers that it uses. Its fields
// may be changed before its first run, as to add tools.
type Agent struct {
	*steward.Agent

	// Warnings say what was passed over: unknown keys, skills that could not
	// be read, and tools that were replaced.
	Warnings []string

	clients []*mcp.Client
}

// FromFile returns the agent that a JSON file describes. An error about its
// content starts with "FILE:LINE: key".
//
// The context bounds the wait for MCP servers, which then run until [Agent.Close].
func FromFile(ctx context.Context, path string) (*Agent, error) {
	src, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return src.agent(ctx)
}

// FromEnv is [FromFile] for environment variables. Each is named by prefix and
// a key in capitals: with "AIR_", the model is $AIR_MODEL. Lists and objects
// are written as JSON, and an empty variable counts as unset. An error starts
// with the variable's name.
func FromEnv(ctx context.Context, prefix string) (*Agent, error) {
	src, err := readEnv(prefix)
	if err != nil {
		return nil, err
	}
	return src.agent(ctx)
}

// Close stops the agent's MCP servers.
func (a *Agent) Close() (err error) {
	for _, client := range a.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

func (src *source) agent(ctx context.Context) (*Agent, error) {
	model := openai.New(cmp.Or(src.model, "gpt-4o"))
	model.APIKey = cmp.Or(src.apiKey, model.APIKey)
	model.BaseURL = cmp.Or(src.baseURL, model.BaseURL)
	model.Header = header(src.headers)
	a := &Agent{Agent: &steward.Agent{
		Model: model, System: src.system, MaxTurns: int(src.maxTurns), ToolTimeout: src.toolTimeout.duration(),
	}}
	// Servers come last, so that none is started only for a mistake to stop it.
	if err := cmp.Or(src.addToolbox(a), src.addSkills(a)); err != nil {
		return nil, err
	}
	for i, server := range src.servers {
		key := element("mcp_servers", i)
		if err := src.addServer(ctx, a, key, server); err != nil {
			return nil, errors.Join(src.errorf(key, "%w", err), a.Close())
		}
	}
	a.Warnings = src.warnings
	return a, nil
}

func (src *source) addToolbox(a *Agent) (err error) {
	b := src.builtin
	if !b.enabled {
		return nil
	}
	a.Tools, err = toolbox.New(toolbox.Config{
		Tools: nilIfEmpty(b.tools), Allowed: nilIfEmpty(b.allowed), BlockedCommands: b.blocked,
		ShellTimeout: b.timeout.duration(), MaxReadBytes: int(b.maxRead), MaxOutputBytes: int(b.maxOutput),
		MaxFinds: int(b.maxFinds), MaxMatches: int(b.maxMatches), MaxEntries: int(b.maxEntries),
	})
	if err != nil {
		return src.errorf("builtin_tools", "%w", err)
	}
	return nil
}

// nilIfEmpty keeps the meaning that [] has in air-agent, which is "the default".
func nilIfEmpty(list []string) []string {
	if len(list) == 0 {
		return nil
	}
	return list
}

func (src *source) addSkills(a *Agent) error {
	if src.skillsDir == "" {
		return nil
	}
	dir, err := userfile.Abs(src.skillsDir)
	if err == nil {
		_, err = os.ReadDir(dir) // to skill.Load, a misspelt folder is an empty one
	}
	if err != nil {
		return src.errorf("skills_dir", "%w", err)
	}
	skills, skipped := skill.Load(dir)
	if skipped != nil {
		src.warnings = append(src.warnings, strings.Split(skipped.Error(), "\n")...)
	}
	// There is no budget, since this agent could not find a skill that was left out.
	if prompt, _ := skill.Prompt(skills, math.MaxInt); prompt != "" {
		a.System = strings.TrimLeft(a.System+"\n\n"+prompt, "\n")
		a.Tools = append(a.Tools, skill.Tool(skills))
	}
	return nil
}

func (src *source) addServer(ctx context.Context, a *Agent, key string, s server) error {
	client, err := mcp.Connect(ctx, mcp.Server{Command: s.command, Args: s.args, Env: s.env, URL: s.url, Header: header(s.headers)})
	if err != nil {
		return err
	}
	a.clients = append(a.clients, client)
	tools, err := client.Tools(ctx)
	for _, tool := range tools {
		if i := slices.IndexFunc(a.Tools, func(t steward.Tool) bool { return t.Name == tool.Name }); i >= 0 {
			src.warnf(key, "its tool %s replaces another of that name", tool.Name)
			a.Tools = slices.Delete(a.Tools, i, i+1)
		}
		a.Tools = append(a.Tools, tool)
	}
	return err
}

func header(values map[string]string) http.Header {
	h := http.Header{}
	for name, value := range values {
		h.Set(name, value)
	}
	return h
}
