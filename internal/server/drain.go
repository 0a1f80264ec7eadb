package server

import "github.com/go-chi/chi/v5"

func (s *server) mountPeerRoutes(chi.Router) {}
