package daemon

import "net/http"

// handlerGroup serves the endpoints of one subject. Each group is a type in a file of its own, which embeds the
// daemon to reach the engine, the store and the repository. One group uses another's methods by a conversion, as in
// branchHandlers(h).
type handlerGroup interface {
	register(mux *http.ServeMux)
}

func (d *daemon) handlerGroups() []handlerGroup {
	return []handlerGroup{
		applyHandlers{d},
		branchHandlers{d},
		chatHandlers{d},
		choiceHandlers{d},
		commandHandlers{d},
		diffHandlers{d},
		doctorHandlers{d},
		exportHandlers{d},
		gcHandlers{d},
		lifecycleHandlers{d},
		outputHandlers{d},
		providerHandlers{daemon: d},
		pullHandlers{d},
		queryHandlers{d},
		readinessHandlers{d},
		reviseHandlers{d},
		startHandlers{d},
		takeOverHandlers{d},
		transcriptHandlers{d},
		viewHandlers{d},
		tryHandlers{d},
		watchHandlers{d},
	}
}
