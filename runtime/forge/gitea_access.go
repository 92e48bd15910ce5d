package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

func giteaAccessWrites(access string) bool {
	return access == "write" || access == "admin" || access == "owner"
}

// CanWrite says yes only where Gitea shows write access.
//
// Asking for the user's permission is not enough. Only an administrator of the repository may ask about others, and the
// answer leaves out access that a team gives to the code alone. The list of possible assignees has everyone who can
// write, but it also has the members of teams that can only read.
func (g *gitea) CanWrite(ctx context.Context, login string) (bool, error) {
	access, err := giteaGet[struct {
		Permission string `json:"permission"`
	}](ctx, g.client, g.path+"/collaborators/"+url.PathEscape(login)+"/permission")
	if giteaAccessWrites(access.Permission) {
		return true, nil
	}
	if err != nil && !isDeniedOrMissing(err) {
		return false, err
	}
	assignees, err := giteaGet[[]giteaUser](ctx, g.client, g.path+"/assignees")
	if !slices.ContainsFunc(assignees, func(u giteaUser) bool { return strings.EqualFold(u.Login, login) }) {
		return false, err
	}
	return g.assigneeCanWrite(ctx, login)
}

func isDeniedOrMissing(err error) bool {
	return giteaStatus(err) == http.StatusForbidden || giteaStatus(err) == http.StatusNotFound
}

type giteaTeam struct {
	ID         int64             `json:"id"`
	Permission string            `json:"permission"`
	Units      map[string]string `json:"units_map"`
}

func (t giteaTeam) onlyReads() bool {
	return !giteaAccessWrites(t.Units["repo.code"]) && t.Permission != "admin" && t.Permission != "owner"
}

// assigneeCanWrite reports whether a possible assignee has write access. Someone can also be an assignee through a team
// that cannot write.
func (g *gitea) assigneeCanWrite(ctx context.Context, login string) (bool, error) {
	teams, err := giteaGet[[]giteaTeam](ctx, g.client, g.path+"/teams")
	switch {
	case giteaStatus(err) == http.StatusMethodNotAllowed: // The repository belongs to a user, and has no teams.
		return true, nil
	case isDeniedOrMissing(err):
		return false, nil
	case err != nil:
		return false, err
	case !slices.ContainsFunc(teams, giteaTeam.onlyReads):
		return true, nil
	}
	for _, team := range slices.DeleteFunc(teams, giteaTeam.onlyReads) {
		path := fmt.Sprintf("/teams/%d/members/%s", team.ID, url.PathEscape(login))
		_, err := giteaGet[giteaUser](ctx, g.client, path)
		if !isDeniedOrMissing(err) {
			return err == nil, err
		}
	}
	// A member cannot look into the organisation's other teams, but can ask who owns it.
	organisation, err := giteaGet[struct {
		IsOwner bool `json:"is_owner"`
	}](ctx, g.client, "/users/"+url.PathEscape(login)+"/orgs/"+url.PathEscape(g.owner)+"/permissions")
	if isDeniedOrMissing(err) {
		return false, nil
	}
	return organisation.IsOwner, err
}
