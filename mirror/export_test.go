package mirror

import "time"

// SetPatience shortens the wait for a slow source. Call it before the first request.
func (h *Handler) SetPatience(d time.Duration) { h.server.Load().Patience = d }
