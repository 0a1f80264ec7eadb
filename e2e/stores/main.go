// Command stores serves an S3 and a GCS bucket, both called lake, from memory on the loopback
// interface. It prints their URLs and runs until it is killed.
//
// It is a program of its own so that the tests of Hadoop's connectors need not link Google's SDK.
package main

import (
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

func main() {
	objects := s3mem.New()
	if err := objects.CreateBucket("lake"); err != nil {
		log.Fatal(err)
	}
	s3 := httptest.NewServer(gofakes3.New(objects).Server())

	gcs := httptest.NewUnstartedServer(nil)
	host := gcs.Listener.Addr().String()
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, Scheme: "http", ExternalURL: "http://" + host, PublicHost: host})
	if err != nil {
		log.Fatal(err)
	}
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "lake"})
	gcs.Config.Handler = fake.HTTPHandler()
	gcs.Start()

	fmt.Println(s3.URL, gcs.URL)
	select {}
}
