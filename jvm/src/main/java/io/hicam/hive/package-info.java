/** HiCam's exact distinct functions for Hive. Each public class is one to name in CREATE FUNCTION. */
package io.hicam.hive;
