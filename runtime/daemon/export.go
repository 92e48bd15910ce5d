package daemon

import (
	"bufio"
	"context"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/export"
)

func (d *daemon) export(ctx context.Context, caller api.Caller, req api.ExportRequest, w *bufio.Writer) error {
	trace, err := d.resolve(req.Run)
	if err != nil {
		return err
	}
	return export.Write(
		ctx,
		w,
		req.Format,
		export.Source{Trace: trace, Store: d.store, Repo: d.repo, Env: caller.Env, Version: d.version},
	)
}
