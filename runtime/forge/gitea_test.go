//go:build gitea

package forge

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/forge/forgetest"
	"github.com/muster/muster/runtime/workspace/gittest"
)

const (
	owner    = forgetest.Owner
	writer   = forgetest.Writer
	outsider = forgetest.Outsider
)

func TestGitea(t *testing.T) {
	server := forgetest.NewGitea(t)
	// This account may write, but it is not an administrator of the repository.
	token, ownerToken := server.NewToken(writer), server.NewToken(owner)
	client := must(Connect(server.Repo(), token))
	clone := gittest.New(t)
	clone.Sh("git remote add origin " + server.CloneURL(writer) + " && git push -q origin trunk")

	t.Run("write access", func(t *testing.T) {
		server.Call(owner, "PUT", server.Path("/collaborators/"+outsider), `{"permission": "read"}`)
		server.Call(owner, "POST", "/orgs", `{"username": "acme"}`)
		server.Call(owner, "POST", "/orgs/acme/repos", `{"name": "site"}`)
		for member, access := range map[string]string{writer: "write", outsider: "read"} {
			team := server.Call(owner, "POST", "/orgs/acme/teams", `{"name": %q, "permission": %[1]q,
				"includes_all_repositories": true, "units": ["repo.code", "repo.pulls", "repo.issues"]}`, access)
			server.Call(owner, "PUT", fmt.Sprintf("/teams/%s/members/%s", gjson.GetBytes(team, "id"), member), "")
		}
		inOrganisation := core.ForgeRepo{Kind: core.Gitea, URL: server.URL, Owner: "acme", Name: "site"}
		for asker, token := range map[string]string{writer: token, owner: ownerToken} {
			for _, repo := range []core.ForgeRepo{server.Repo(), inOrganisation} {
				for login, want := range map[string]bool{owner: true, writer: true, outsider: false, "ghost": false} {
					if got, err := must(Connect(repo, token)).CanWrite(t.Context(), login); got != want || err != nil {
						t.Errorf("%s asks about %s in %s: got %t and the error %v, want %t",
							asker, login, repo.Name, got, err, want)
					}
				}
			}
		}
	})

	t.Run("paging, drafts and pending reviews", func(t *testing.T) {
		var pulls []Pull
		// The server's pages hold two items, so five pull requests take three pages.
		for i := range 5 {
			clone.Commit(fmt.Sprintf("echo %d > a.txt", i))
			clone.Sh(fmt.Sprintf("git push -q origin HEAD:refs/heads/topic/%d", i))
			request := NewPull{Head: fmt.Sprint("topic/", i), Base: "trunk", Title: "First", Draft: true}
			pulls = append(pulls, must(client.OpenPull(t.Context(), request)))
		}
		for i, pull := range pulls {
			if found := must(client.FindPull(t.Context(), fmt.Sprint("topic/", i))); found != pull.Number {
				t.Errorf("found %d for topic/%d, want %d", found, i, pull.Number)
			}
		}
		pull := pulls[0]
		if err := client.EditPull(t.Context(), pull, "Second", "Body"); err != nil {
			t.Fatal(err)
		}
		if edited := must(client.Pull(t.Context(), pull.Number)); edited.Title != "WIP: Second" || edited.Body != "Body" {
			t.Errorf("got %+v, want a draft with the new title and body", edited)
		}

		review := func(user, event, body string) {
			server.Call(user, "POST", server.Path(fmt.Sprintf("/pulls/%d/reviews", pull.Number)),
				`{"event": %q, "body": %q, "comments": [{"path": "a.txt", "new_position": 1, "body": %[2]q}]}`, event, body)
		}
		review(owner, "COMMENT", "one")
		review(owner, "REQUEST_CHANGES", "two")
		review(outsider, "APPROVED", "three")
		review(writer, "PENDING", "unfinished")
		describe := func() (all string) {
			for _, c := range must(client.Comments(t.Context(), pull.Number)) {
				all += fmt.Sprintf("%s %s %d, ", c.Kind, c.Body[strings.LastIndex(c.Body, "\n")+1:], c.Line)
			}
			return all
		}
		reply := func(as Forge, index int, body string) {
			comment := must(as.Comments(t.Context(), pull.Number))[index]
			if err := as.Reply(t.Context(), pull.Number, comment, body); err != nil {
				t.Fatal(err)
			}
		}
		const want = "review one 0, line one 1, review two 0, line two 1, line three 1, "
		if got := describe(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		// This answers the line comment "one". The writer has a pending review, so the reply is outside the thread.
		reply(client, 1, "done")
		if got := describe(); got != "conversation done 0, "+want {
			t.Errorf("after a reply, got %q, want the reply in the conversation", got)
		}

		// The fix for a comment may have removed its file.
		clone.Commit("git checkout -q " + string(pull.Head) + " && git mv a.txt b.txt")
		clone.Sh("git push -q origin HEAD:refs/heads/topic/0")
		asOwner := must(Connect(server.Repo(), ownerToken))
		reply(asOwner, 2, "moved") // The line comment "one" now has the index 2.
		if got := describe(); !strings.HasSuffix(got, "line moved 1, ") {
			t.Errorf("after a reply at a line that is gone, got %q, want the reply at that line", got)
		}
	})

	t.Run("the log of an Actions job", func(t *testing.T) {
		clone.Write(".gitea/workflows/ci.yml", "on: push\njobs:\n  test:\n    runs-on: here\n    steps: [{run: make}]\n")
		commit := clone.Commit("true")
		clone.Sh("git push -q origin HEAD:refs/heads/with-ci")
		failOneActionsJob(server, "--- FAIL: TestTotal")
		var jobs []Job
		server.Await("the failure", func() bool {
			jobs = must(client.Jobs(t.Context(), commit))
			return len(jobs) == 1 && jobs[0].Result == JobFailed
		})
		expectLog := func(client Forge) {
			log := must(client.Log(t.Context(), jobs[0]))
			defer log.Close()
			if text := string(must(io.ReadAll(log))); !strings.Contains(text, "--- FAIL: TestTotal") {
				t.Errorf("got the log %q for %+v, want the line that the job printed", text, jobs[0])
			}
		}
		expectLog(client)
		server.Call(owner, "PATCH", server.Path(""), `{"private": true}`)
		expectLog(must(Connect(server.Repo(), ownerToken)))
	})
}

// failOneActionsJob acts as a runner that takes a job, prints a line and fails.
func failOneActionsJob(server *forgetest.Gitea, line string) {
	var runner gjson.Result
	call := func(method, format string, args ...any) gjson.Result {
		address := server.URL + "/api/actions/runner.v1.RunnerService/" + method
		req := must(http.NewRequest(http.MethodPost, address, strings.NewReader(fmt.Sprintf(format, args...))))
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("X-Runner-Uuid", runner.Get("uuid").String())
		req.Header.Set("X-Runner-Token", runner.Get("token").String())
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			panic(err)
		}
		defer resp.Body.Close()
		return gjson.ParseBytes(must(io.ReadAll(resp.Body)))
	}
	token := server.Admin("actions", "generate-runner-token")
	runner = call("Register", `{"name": "test", "token": %q, "labels": ["here"]}`, token).Get("runner")
	task := ""
	server.Await("a job", func() bool {
		task = call("FetchTask", "{}").Get("task.id").String()
		return task != ""
	})
	const now = "2027-01-02T03:04:05Z"
	call("UpdateLog", `{"taskId": %q, "rows": [{"time": %q, "content": %q}], "noMore": true}`, task, now, line)
	call("UpdateTask", `{"state": {"id": %q, "result": "RESULT_FAILURE", "stoppedAt": %q}}`, task, now)
}
