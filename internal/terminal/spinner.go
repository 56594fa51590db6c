package terminal

import "time"

// Spinner returns the frame of an activity indicator for a moment.
func Spinner(now time.Time) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[now.UnixMilli()/100%int64(len(frames))])
}
