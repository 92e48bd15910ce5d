package text

import "fmt"

// Count returns a number followed by a noun, as in "1 task" or "3 tasks". The noun must form its plural with an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
