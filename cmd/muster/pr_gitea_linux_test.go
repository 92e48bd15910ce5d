//go:build gitea

package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/muster/muster/runtime/forge/forgetest"
)

// realGitea is a testForge on a real Gitea server.
type realGitea struct{ *forgetest.Gitea }

// get fetches a path below the repository in Gitea's API, and picks a value from the JSON with a gjson query.
func (g realGitea) get(path, query string) gjson.Result {
	return gjson.GetBytes(g.Call(forgetest.Writer, "GET", g.Path(path), ""), query)
}

func (g realGitea) addIssue(title, body string) int {
	issue := g.Call(forgetest.Outsider, "POST", g.Path("/issues"), `{"title": %q, "body": %q}`, title, body)
	return int(gjson.GetBytes(issue, "number").Int())
}

func (g realGitea) setCI(commit string, passed bool, output string) {
	finalState := "failure"
	if passed {
		finalState = "success"
	}
	// The test's server lists two entries on a page, so three statuses need a second page.
	for _, state := range []string{"pending", "pending", finalState} {
		g.Call(forgetest.Writer, "POST", g.Path("/statuses/"+commit),
			`{"context": "test", "state": %q, "description": %q}`, state, output)
	}
}

func (g realGitea) comment(pull int, author, body string) {
	g.Call(author, "POST", g.Path(fmt.Sprintf("/pulls/%d/reviews", pull)),
		`{"event": "COMMENT", "comments": [{"path": "a.txt", "new_position": 1, "body": %q}]}`, body)
}

func (g realGitea) posted(pull int) (bodies []string) {
	mine := fmt.Sprintf(`#(user.login==%q)#`, forgetest.Owner) // This query selects the entries by muster's account.
	found := g.get(fmt.Sprintf("/issues/%d/comments", pull), mine+".body").Array()
	// The test's server lists two entries on a page, and the test has fewer than eight reviews.
	for page := 1; page <= 4; page++ {
		for _, review := range g.get(fmt.Sprintf("/pulls/%d/reviews?page=%d&limit=2", pull, page), mine+".id").Array() {
			found = append(found, g.get(fmt.Sprintf("/pulls/%d/reviews/%s/comments", pull, review), "#.body").Array()...)
		}
	}
	for _, body := range found {
		bodies = append(bodies, body.String())
	}
	return bodies
}

func (g realGitea) describe(pull int) (body string, isDraft bool, count int) {
	found := g.get(fmt.Sprintf("/pulls/%d", pull), "@this")
	return found.Get("body").String(), found.Get("draft").Bool(), int(g.get("/pulls?state=all", "#").Int())
}

func (g realGitea) merge(pull int) {
	path := fmt.Sprintf("/pulls/%d", pull)
	ready := strings.TrimPrefix(g.get(path, "title").String(), "WIP: ") // Gitea marks a draft with this prefix.
	g.Call(forgetest.Writer, "PATCH", g.Path(path), `{"title": %q}`, ready)
	g.Await("the merge", func() bool {
		status, _ := g.Try(forgetest.Writer, "POST", g.Path(path+"/merge"), `{"Do": "squash"}`)
		return status == http.StatusOK
	})
}

func (g realGitea) onReply(then func()) { g.Intercept(afterPost("/reviews", then)) }

func TestAnIssueBecomesAGreenPullRequestOnGitea(t *testing.T) {
	forge := realGitea{Gitea: forgetest.NewGitea(t)}
	h := newHarness(t, "pr: {auto: [ci]}", pullRules)
	token := forge.NewToken(forgetest.Owner)
	h.must(h.write("env", "GITEA_TOKEN="+token))
	h.run("git", "push", "-q", forge.CloneURL(forgetest.Writer), "trunk")
	h.run("git", "remote", "add", "origin", forge.Repo().String()+".git")
	h.fromIssueToGreen(forge, h.newColleague(forge.CloneURL(forgetest.Writer)), token)
	forge.Await(
		"the merge to close the issue",
		func() bool { return forge.get("/issues/1", "state").String() == "closed" },
	)
}
