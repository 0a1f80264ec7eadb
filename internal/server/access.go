package server

import "net/http"

func (s *server) secure() bool { return false }

func (s *server) peerClient() *http.Client { return &http.Client{Transport: &http.Transport{}} }
