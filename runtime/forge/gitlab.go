package forge

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// maxPushOption keeps a push option within one packet of git's protocol.
const maxPushOption = 65000

// GitLabPushOptions returns the push options that open a merge request, or that update the branch's open one.
// An empty title leaves the title as it is.
func GitLabPushOptions(p NewPull) []string {
	options := []string{
		"merge_request.create",
		"merge_request.target=" + p.Base,
		"merge_request.description=" + text.Head(gitLabDescription(p.Body), maxPushOption),
	}
	if p.Title != "" {
		options = append(options, "merge_request.title="+p.Title)
	}
	if p.Draft {
		options = append(options, "merge_request.draft")
	}
	return options
}

// gitLabDescription puts a description on one line, because a push option cannot hold a line break. Each line break
// becomes a backslash and an "n", which GitLab turns back.
//
// GitLab carries out a line that starts with a slash, such as "/merge", as a command. An invisible word joiner before
// the slash prevents that. A word joiner also separates a backslash and an "n" that were in the text already.
func gitLabDescription(body string) string {
	const wordJoiner = "\u2060"
	body = strings.ReplaceAll(text.Clean(body), `\n`, `\`+wordJoiner+"n")
	body = regexp.MustCompile(`(?m)^([ \t]*)/`).ReplaceAllString(body, "${1}"+wordJoiner+"/")
	return strings.ReplaceAll(body, "\n", `\n`)
}

// FindMergeRequest finds the merge request's address in what GitLab printed during a push. It returns 0 if there is
// none.
func FindMergeRequest(pushOutput string) (number int, url string) {
	match := regexp.MustCompile(`https?://\S+/merge_requests/(\d+)`).FindStringSubmatch(pushOutput)
	if match == nil {
		return 0, ""
	}
	number, _ = strconv.Atoi(match[1])
	return number, match[0]
}
