package daemon

import (
	"bufio"
	"context"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/export"
)

// exportHandlers write a run in one of the export formats.
type exportHandlers struct{ *daemon }

func (h exportHandlers) register(mux *http.ServeMux) {
	api.Export.Serve(mux, h.export)
}

func (h exportHandlers) export(ctx context.Context, caller api.Caller, req api.ExportRequest, w *bufio.Writer) error {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return err
	}
	source := export.Source{Trace: trace, Store: h.store, Repo: h.repo, Env: caller.Env, Version: h.version}
	return export.Write(ctx, w, req.Format, source)
}
