<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hicam.services</groupId>
  <artifactId>hadoop33</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <!-- The Hadoop of Spark 3.5, from before vectored reads. -->
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-client-runtime</artifactId>
      <version>3.3.4</version>
    </dependency>
  </dependencies>
</project>
