package e2e

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// jvmBuild is jvm/ as Maven builds it.
type jvmBuild struct{ jar, testClasses, libraries string }

var jvmOnce = sync.OnceValues(func() (jvmBuild, error) {
	target := filepath.Join(sharedDir, "jvm") // not jvm/target, which `make jvm` may be writing
	listing := filepath.Join(target, "classpath")
	cmd := exec.Command("mvn", "--batch-mode", "--quiet", "--file", filepath.Join(services.Checkout(), "jvm", "pom.xml"),
		"-Dhicam.target="+target, "-DskipTests", "-Dmdep.outputFile="+listing, "package", "dependency:build-classpath")
	cmd.Env = append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	if out, err := cmd.CombinedOutput(); err != nil {
		return jvmBuild{}, fmt.Errorf("build the jar: %w\n%s", err, out)
	}
	libraries, err := os.ReadFile(listing)
	return jvmBuild{filepath.Join(target, "hicam.jar"), filepath.Join(target, "test-classes"), string(libraries)}, err
})

func builtJVM(t testing.TB) jvmBuild {
	t.Helper()
	build, err := jvmOnce()
	if err != nil {
		t.Fatal(err)
	}
	return build
}

// jvmJar returns the path of hicam.jar, built from this checkout.
func jvmJar(t testing.TB) string {
	t.Helper()
	return builtJVM(t).jar
}

// javaCommand runs a class of the jar or of its tests, with Spark, Hadoop and the other libraries of
// the pom. It runs in an empty directory and ends with the test. For options of the JVM, put
// JDK_JAVA_OPTIONS in its Env.
func javaCommand(t testing.TB, mainClass string, args ...string) *exec.Cmd {
	t.Helper()
	build := builtJVM(t)
	return javaWith(t, []string{build.jar, build.testClasses, build.libraries}, mainClass, args...)
}

func javaWith(t testing.TB, classpath []string, mainClass string, args ...string) *exec.Cmd {
	t.Helper()
	options := []string{"@" + filepath.Join(services.Checkout(), "jvm", "test.args"), "-cp", strings.Join(classpath, string(os.PathListSeparator)), mainClass}
	cmd := exec.CommandContext(t.Context(), "java", append(options, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	return cmd
}

func TestTheJarHoldsOnlyOurClassesForJava8(t *testing.T) {
	jar, err := zip.OpenReader(jvmJar(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = jar.Close() }()
	if _, err := fs.Stat(jar, "io/hicam/reporter/Reporter.class"); err != nil {
		t.Error(err)
	}
	for _, f := range jar.File {
		isClass := strings.HasSuffix(f.Name, ".class")
		switch {
		case f.FileInfo().IsDir(), !isClass && strings.HasPrefix(f.Name, "META-INF/"):
		case !strings.HasPrefix(f.Name, "io/hicam/") || strings.HasSuffix(f.Name, ".jar"):
			t.Errorf("the jar holds %s", f.Name)
		case isClass:
			const java8 = 52
			if class, err := fs.ReadFile(jar, f.Name); err != nil {
				t.Error(err)
			} else if version := binary.BigEndian.Uint16(class[6:]); version != java8 {
				t.Errorf("%s has class version %d, want %d", f.Name, version, java8)
			}
		}
	}
}
