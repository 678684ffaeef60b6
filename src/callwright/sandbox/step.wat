;; One step of a program: give the runtime a command, run every job that follows, get its report.
;; It is written here because each call from Python into WebAssembly costs about 40 microseconds.
;;
;; The mailbox is a row of 32-bit words in the guest's memory:
;;    0 the runtime's entry function     4 `undefined`
;;    8 the command's address           12 its length, or 0 for no command
;;   16 whether to run jobs             20 an argument        24 a result
;;   28 the report's address            32 its length
(module
  (import "guest" "memory" (memory 0))
  (import "guest" "new_string" (func $new_string (param i32 i32) (result i32)))
  (import "guest" "call_function" (func $call (param i32 i32 i32 i32 i32) (result i32)))
  (import "guest" "free_value" (func $free (param i32)))
  (import "guest" "execute_pending_jobs" (func $run_jobs (result i32)))
  (import "guest" "get_string" (func $get_string (param i32) (result i32)))
  (import "guest" "qjs_last_ptr" (func $string_address (result i32)))
  (import "guest" "qjs_last_len" (func $string_length (result i32)))

  (func $trap_if (param $failed i32)
    (if (local.get $failed) (then unreachable)))

  ;; Calls the entry function with 0 or 1 arguments, and returns its result.
  (func $enter (param $box i32) (param $count i32) (result i32)
    (call $trap_if
      (call $call
        (i32.load (local.get $box)) (i32.load offset=4 (local.get $box))
        (i32.add (local.get $box) (i32.const 20)) (local.get $count)
        (i32.add (local.get $box) (i32.const 24))))
    (i32.load offset=24 (local.get $box)))

  (func (export "step") (param $box i32)
    (local $value i32) (local $ran i32)
    (if (i32.load offset=12 (local.get $box))
      (then
        (local.set $value
          (call $new_string (i32.load offset=8 (local.get $box)) (i32.load offset=12 (local.get $box))))
        (call $trap_if (i32.eqz (local.get $value)))
        (i32.store offset=20 (local.get $box) (local.get $value))
        (call $free (call $enter (local.get $box) (i32.const 1)))
        (call $free (local.get $value))))
    (if (i32.load offset=16 (local.get $box))
      (then
        ;; The guest returns after 100,000 jobs, even if more are waiting.
        (loop $more
          (br_if $more (i32.gt_s (local.tee $ran (call $run_jobs)) (i32.const 0))))
        (call $trap_if (local.get $ran))))
    (local.set $value (call $enter (local.get $box) (i32.const 0)))
    (call $trap_if (call $get_string (local.get $value)))
    (i32.store offset=28 (local.get $box) (call $string_address))
    (i32.store offset=32 (local.get $box) (call $string_length))
    (call $free (local.get $value))))
