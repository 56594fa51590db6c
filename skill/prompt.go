package skill

import (
	"slices"
	"strings"
)

const heading = "Skills. When one fits the task, first call use_skill with its name, and follow what it says."

// Prompt returns text for a system prompt that names and describes the skills
// in at most budget bytes. To fit, it first shortens the longest descriptions,
// and then leaves out the last skills, whose number it returns. The text is
// empty if it would name none.
func Prompt(skills []Skill, budget int) (text string, omitted int) {
	skills = forModel(skills)
	var lines []string
	// Below the last of these widths, a description no longer tells skills apart.
	for _, width := range []int{maxDescription, 500, 250, 160, 100} {
		lines = lines[:0]
		room := budget - len(heading)
		for _, s := range skills {
			line := s.entry(width)
			if room -= len(line); room < 0 {
				break
			}
			lines = append(lines, line)
		}
		if len(lines) == len(skills) {
			break
		}
	}
	if len(lines) == 0 {
		return "", len(skills)
	}
	return heading + strings.Join(lines, ""), len(skills) - len(lines)
}

// entry is the skill's line in a list, with at most width bytes of description.
func (s Skill) entry(width int) string {
	return "\n- " + s.Name + ": " + shorten(s.Description, width)
}

func forModel(skills []Skill) []Skill {
	return slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return s.UserOnly })
}

// shorten returns text as one line of at most limit bytes.
func shorten(text string, limit int) string {
	if text = strings.Join(strings.Fields(text), " "); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}
