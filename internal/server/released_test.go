package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/internal/released"
)

func TestReleasedRoutes(t *testing.T) {
	t.Parallel()
	spec := must(openapi3.NewLoader().LoadFromFile("../../query/internal/api/openapi.yaml"))
	var entries []string
	must(0, chi.Walk(guardedRoutes(t), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if strings.HasPrefix(route, "/debug") || method == http.MethodHead { // Go's own, and the same as GET
			return nil
		}
		name := route + " " + method
		entries = append(entries, name)
		if item := spec.Paths.Value(route); item != nil {
			for _, p := range item.GetOperation(method).Parameters {
				entry := fmt.Sprintf("%s %s %s", name, p.Value.In, p.Value.Name)
				if p.Value.Required {
					entry += ", required"
				}
				entries = append(entries, entry)
			}
		}
		return nil
	}))
	released.Check(t, "../released/testdata/routes.txt", entries)
}
