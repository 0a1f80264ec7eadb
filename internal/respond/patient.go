package respond

import (
	"io"
	"net/http"
	"time"
)

// Patient returns a writer for an answer that may take any time, as long as its receiver does not
// pause for a minute.
func Patient(w http.ResponseWriter) io.Writer { return patientWriter{w} }

type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(b []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(time.Minute)) // where there are no deadlines, none needs moving
	return w.ResponseWriter.Write(b)
}
