package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A language is a row of the table. Its lists of words are separated by spaces.
type language struct {
	names                      string
	spans                      []span // the first that fits is taken
	keywords, constants, types string
	joiners                    string // what a word may hold, besides letters, digits and "_"
	afterKey                   string
	anyCase, variables, tags   bool
	wholeLine                  func(line string) Kind // instead of all the above
}

// A span is a comment or a string. With no end, it takes the rest of the line.
type span struct {
	kind               Kind
	start, end         string
	escapes, multiline bool
	opens              func(previous rune, rest string) bool // if its start can also mean something else
}

var (
	slashes      = span{kind: Comment, start: "//"}
	stars        = span{kind: Comment, start: "/*", end: "*/", multiline: true}
	dashes       = span{kind: Comment, start: "--"}
	hash         = span{kind: Comment, start: "#", opens: afterSpace}
	double       = span{kind: String, start: `"`, end: `"`, escapes: true}
	single       = span{kind: String, start: "'", end: "'", escapes: true}
	rawSingle    = span{kind: String, start: "'", end: "'", opens: noApostrophe}
	character    = span{kind: String, start: "'", end: "'", escapes: true, opens: noLifetime}
	backticks    = span{kind: String, start: "`", end: "`", multiline: true}
	tripleDouble = span{kind: String, start: `"""`, end: `"""`, escapes: true, multiline: true}
	tripleSingle = span{kind: String, start: "'''", end: "'''", escapes: true, multiline: true}
)

func afterSpace(previous rune, _ string) bool {
	return previous == utf8.RuneError || unicode.IsSpace(previous) // the first is the start of the line
}

func noApostrophe(previous rune, _ string) bool { return !inWord(previous) }

func noLifetime(_ rune, rest string) bool {
	first, size := utf8.DecodeRuneInString(rest[1:])
	return first == '\\' || strings.HasPrefix(rest[1+size:], "'")
}

func diffLine(line string) Kind {
	switch {
	case strings.HasPrefix(line, "@@"):
		return Constant
	case line[0] == '+':
		return Added
	case line[0] == '-':
		return Removed
	}
	return Plain
}

const likeC = "break case continue default do else enum for if return static switch while "

var languages = []language{
	{names: "diff patch", wholeLine: diffLine},
	{
		names: "go golang", spans: []span{slashes, stars, double, single, backticks},
		keywords:  "break case chan const continue default defer else fallthrough for func go goto if import interface map package range return select struct switch type var",
		constants: "true false nil iota",
		types:     "any bool byte error float32 float64 int int8 int16 int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr",
	},
	{
		names: "python py python3 starlark", spans: []span{hash, tripleDouble, tripleSingle, double, single},
		keywords:  "and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield",
		constants: "True False None", types: "bool bytes dict float int list object set str tuple",
	},
	{
		names: "javascript js jsx mjs typescript ts tsx", spans: []span{slashes, stars, double, single, backticks},
		keywords:  likeC + "as async await catch class const delete export extends finally from function implements import in instanceof interface let new of private public readonly this throw try type typeof var yield",
		constants: "true false null undefined NaN", types: "any boolean never number string unknown void",
	},
	{
		names: "rust rs", spans: []span{slashes, stars, double, character}, joiners: "!",
		keywords:  "as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move mut pub ref return self static struct super trait type unsafe use where while",
		constants: "true false None", types: "bool char f32 f64 i8 i16 i32 i64 isize str u8 u16 u32 u64 usize Box Option Result Self String Vec",
	},
	{
		names: "c h cpp c++ cc hpp objc", spans: []span{slashes, stars, double, character},
		keywords:  likeC + "auto catch class const constexpr define delete endif extern goto ifdef ifndef include inline namespace new private protected public sizeof struct template this throw try typedef typename union using virtual",
		constants: "true false NULL nullptr", types: "bool char double float int long short signed size_t unsigned void",
	},
	{
		names: "java kotlin kt scala csharp cs c# swift dart groovy", spans: []span{slashes, stars, tripleDouble, double, character},
		keywords:  likeC + "abstract async await catch class const def extends final finally fun func guard implements import in interface let namespace new object override package private protected public struct super this throw throws try using val var when",
		constants: "true false null nil", types: "bool boolean byte char double float int long short string void Int String",
	},
	{
		names: "ruby rb", spans: []span{hash, double, single},
		keywords:  "and begin break case class def do else elsif end ensure for if in module next not or raise require rescue return self then unless until when while yield",
		constants: "true false nil",
	},
	{
		names: "php perl pl", spans: []span{slashes, stars, hash, double, single}, variables: true,
		keywords:  likeC + "as catch class echo elseif elsif extends foreach function my namespace new private protected public sub throw try unless use",
		constants: "true false null undef",
	},
	{
		names: "lua", spans: []span{dashes, double, single},
		keywords: "and break do else elseif end for function if in local not or repeat return then until while", constants: "true false nil",
	},
	{
		names: "sh bash zsh shell console make makefile", spans: []span{hash, double, rawSingle}, variables: true, joiners: "-./",
		keywords: "case cd do done echo elif else esac exec exit export fi for function if in local return set source sudo then until while",
	},
	{
		names: "dockerfile docker containerfile", spans: []span{hash, double, rawSingle}, variables: true, joiners: "-./",
		keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL RUN USER VOLUME WORKDIR",
	},
	{
		names: "sql sqlite postgresql mysql", spans: []span{dashes, stars, rawSingle}, anyCase: true,
		keywords:  "all alter and as asc begin between by case commit create default delete desc distinct drop else end exists foreign from group having in index inner insert into is join key left like limit not offset on or order outer over primary references returning right select set table then union unique update values view when where with",
		constants: "true false null", types: "bigint blob boolean date int integer numeric real text timestamp varchar",
	},
	{names: "json jsonc jsonl json5", spans: []span{slashes, stars, double}, constants: "true false null", afterKey: ":"},
	{names: "yaml yml", spans: []span{hash, double, rawSingle}, constants: "true false null", joiners: "-./", afterKey: ":"},
	{names: "toml ini conf env dotenv properties systemd", spans: []span{hash, tripleDouble, double, rawSingle}, constants: "true false", joiners: "-.", afterKey: "="},
	{
		names: "hcl terraform tf", spans: []span{hash, slashes, stars, double}, joiners: "-", afterKey: "=",
		keywords: "data for if in locals module output provider resource terraform variable", constants: "true false null",
	},
	{names: "css scss less", spans: []span{stars, double, single}, joiners: "-", afterKey: ":"},
	{names: "html xml svg vue", spans: []span{{kind: Comment, start: "<!--", end: "-->", multiline: true}, double}, joiners: "-:", tags: true},
}
