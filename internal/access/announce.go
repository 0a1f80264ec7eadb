package access

// announce says who may do what, so that neither an open nor a closed door comes as a surprise.
func (g *Guard) announce() {
	log, exposed := g.opts.Logger, !g.opts.IP.IsLoopback()
	if g.opts.Flags == (Flags{}) && !exposed {
		return
	}
	state := []any{"tls", g.Secure(), "client_certificates", g.opts.TLSClientCA != ""}
	for _, role := range roles {
		who := "token"
		if g.open&role != 0 {
			who = "anyone"
		} else if g.closed&role != 0 {
			who = "nobody"
		}
		state = append(state, role.String(), who)
	}
	log.Info("access", state...)
	for _, role := range roles {
		if g.open&role != 0 && (exposed || g.opts.hasTokens()) {
			log.Warn("--allow-anonymous lets anyone use the " + role.String() + " routes; guard them with " + role.flag())
		} else if g.closed&role != 0 && role != Peer { // check has seen to a server that has peers
			log.Warn("nobody can use the " + role.String() + " routes, since there is no " + role.flag())
		}
	}
	if g.Secure() && g.opts.AllowPlainPeers {
		log.Warn("--allow-plain-peers lets batches and the peer token go as plain text; remove it once every reducer has TLS")
	}
	if exposed && g.opts.hasTokens() && !g.Secure() {
		log.Warn("tokens cross the network as plain text; give --tls-cert and --tls-key, unless a proxy or mesh encrypts them")
	}
}
