/* Carries calls to Python: to a server process, or to the interpreter that loaded this library.

   The server reads and writes this process's memory itself. All else that it needs done here is a
   call of some function, which it asks for while the calling thread waits for its answer. */
#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

enum { NOT_INITIALIZED = 3, NOT_PERMITTED = 800, REFUSED = 2 };
enum { SOCKET, MEMORY, SHARED, FILES, FIRST_SERVER_FILE = 3 };
enum { CRASH, GO_ON, STEP, TRAP_FLAG = 1 << 8 };
enum { MOST_WORDS = 40, NAME_BYTES = 80 };

typedef struct {
  uint64_t thread;
  char name[NAME_BYTES];
  Frames frames;
  uint64_t arguments[MOST_WORDS];
} Request;

/* With no function, the first argument is the call's result. */
typedef uint64_t Function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
typedef struct {
  Function* function;
  uint64_t arguments[6];
} Answer;

typedef struct Deferred {
  struct Deferred* next;
  const char* name;
  size_t size;
  uint64_t arguments[];
} Deferred;

volatile int simwarp_guarding;
static uint64_t (*interpreter)(const Request*);
static char* python;
static int server = -1, is_fork_of_a_user;
static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Deferred *deferred, **end_of_deferred = &deferred;
static __thread const Frames* given_frames;
volatile __thread int simwarp_before_system_call;
static __thread int is_callback, is_stepping;
static struct sigaction earlier[NSIG];

static void give_up(const char* what) {
  fflush(NULL);
  fprintf(stderr, "simwarp: %s\n", what);
  _exit(REFUSED);
}

static void exchange(const void* question, size_t size, Answer* answer) {
  ssize_t done;
  while ((done = send(server, question, size, MSG_NOSIGNAL)) < 0 && errno == EINTR) {}
  if (done >= 0)
    while ((done = recv(server, answer, sizeof *answer, 0)) < 0 && errno == EINTR) {}
  if (done != sizeof *answer) give_up("the simulated device has stopped");
}

static uint64_t deliver(Request* request, const char* name, const void* arguments, size_t size) {
  request->thread = gettid();
  strncpy(request->name, name, NAME_BYTES - 1);
  memcpy(request->arguments, arguments, size);
  if (interpreter) return interpreter(request);
  Answer answer;
  exchange(request, sizeof *request, &answer);
  while (answer.function) {
    uint64_t* given = answer.arguments;
    uint64_t result = answer.function(given[0], given[1], given[2], given[3], given[4], given[5]);
    exchange(&result, sizeof result, &answer);
  }
  return answer.arguments[0];
}

static void pass_on(int signal, siginfo_t* info, void* given);

static uint64_t tell(const char* name, const void* facts, size_t size) {
  int saved = errno;
  Request request = {0};
  if (server < 0) return CRASH;
  if (size) simwarp_take_frames(&request.frames);
  pthread_mutex_lock(&turn);
  uint64_t next = deliver(&request, name, facts, size);
  pthread_mutex_unlock(&turn);
  errno = saved;
  return next;
}

static void on_fault(int signal, siginfo_t* info, void* given) {
  ucontext_t* context = given;
  /* The signal, the address, the pc, whether it writes (2 if unknown), whether one instruction can
     be run alone, and the registers. */
  uint64_t facts[MOST_WORDS] = {signal, (uint64_t)info->si_addr, 0, 2};
#if defined __x86_64__
  greg_t* registers = context->uc_mcontext.gregs;
  if (signal == SIGTRAP) {
    if (!is_stepping) return pass_on(signal, info, given);
    is_stepping = 0, registers[REG_EFL] &= ~TRAP_FLAG;
    return (void)tell("stepped", "", 0);
  }
  facts[2] = registers[REG_RIP];
  if (info->si_code != SI_KERNEL) facts[3] = registers[REG_ERR] >> 1 & 1;
  facts[4] = !simwarp_before_system_call && !sigismember(&context->uc_sigmask, SIGTRAP);
  memcpy(facts + 5, registers, 16 * sizeof(greg_t));
#elif defined __aarch64__
  facts[2] = context->uc_mcontext.pc;
#endif
  uint64_t next = tell("fault", facts, sizeof facts);
#if defined __x86_64__
  if (next == STEP) is_stepping = 1, registers[REG_EFL] |= TRAP_FLAG;
#endif
  if (next == CRASH) pass_on(signal, info, given);
}

static void pass_on(int signal, siginfo_t* info, void* given) {
  struct sigaction* before = &earlier[signal];
  if (before->sa_handler == SIG_DFL || before->sa_handler == SIG_IGN) {
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(signal);
  } else if (before->sa_flags & SA_SIGINFO) {
    before->sa_sigaction(signal, info, given);
  } else {
    before->sa_handler(signal);
  }
}

/* No page may be protected unless its faults come here: the program may have set a handler. */
void simwarp_guard(int guarding) {
  struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, before;
  for (const int* signal = (int[]){
#if defined __x86_64__
         SIGTRAP,
#endif
         SIGSEGV, SIGBUS, 0}; *signal; signal++) {
    sigaction(*signal, &ours, &before);
    if (before.sa_sigaction != on_fault) earlier[*signal] = before;
  }
  simwarp_guarding = guarding;
}

static void say_goodbye(void) {
  Request request = {0};
  if (server < 0 || pthread_mutex_trylock(&turn)) return;
  deliver(&request, "exit", "", 0);
  pthread_mutex_unlock(&turn);
}

/* Memory that lasts as long as the program. The blocks form a list, so that none counts as a leak. */
void* simwarp_keep(size_t size) {
  static void* volatile last;
  void** block = malloc(sizeof *block + size);
  if (!block) give_up("out of memory");
  *block = last, last = block;
  return block + 1;
}

static void start_server(void) {
  if (!python) give_up("this program was built for simwarp: run it with `simwarp exec PROGRAM`");
  int ends[2], files[FILES], failed = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
  files[SOCKET] = ends[1];
  files[MEMORY] = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
  files[SHARED] = memfd_create("simwarp", MFD_CLOEXEC);
  if (failed || files[MEMORY] < 0 || files[SHARED] < 0)
    give_up("cannot start the simulated device: it needs /proc, and three free file descriptors");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int moved[FILES];
  for (int n = 0; n < FILES; n++) {
    moved[n] = fcntl(files[n], F_DUPFD_CLOEXEC, FIRST_SERVER_FILE + FILES);
    posix_spawn_file_actions_adddup2(&actions, moved[n], FIRST_SERVER_FILE + n);
  }
  /* By way of a shell, so that it is no child for the program to wait for. */
  char* script = "LD_PRELOAD= \"$0\" -P -m simwarp.hosts.standin.server &";
  pid_t shell;
  if (posix_spawn(&shell, "/bin/sh", &actions, NULL, (char*[]){"sh", "-c", script, python, 0}, environ))
    give_up("cannot start the simulated device");
  while (waitpid(shell, NULL, 0) < 0 && errno == EINTR) {}
  posix_spawn_file_actions_destroy(&actions);
  for (int n = 0; n < FILES; n++) close(moved[n]);
  close(files[SOCKET]), close(files[MEMORY]);
  server = ends[0];
  /* The greeting: what the server needs to call any other function here. */
  uint64_t facts[] = {getpid(), files[SHARED], (uint64_t)dlsym, (uint64_t)simwarp_keep,
                      (uint64_t)dlopen("libsimwarp.so.1", RTLD_NOW | RTLD_NOLOAD)};
  deliver(&(Request){0}, "hello", facts, sizeof facts);
  simwarp_guard(0);
}

void simwarp_take_frames(Frames* frames) {
  frames->count = backtrace((void**)frames->addresses, MOST_FRAMES);
}

typedef struct {
  uint64_t address, below, end;
} Search;

static _Unwind_Reason_Code in_frame(struct _Unwind_Context* frame, void* given) {
  Search* search = given;
  uint64_t edge = _Unwind_GetCFA(frame);
  if (edge > search->address) return search->end = search->below ? edge : 0, _URC_END_OF_STACK;
  return search->below = edge, _URC_NO_REASON;
}

/* Where the frame of this thread's stack that holds an address ends, or 0 if none does. */
uint64_t simwarp_end_of_frame(uint64_t address) {
  Search search = {address};
  if (address - (uint64_t)&search < 1 << 30) _Unwind_Backtrace(in_frame, &search);
  return search.end;
}

void simwarp_called_from(const Frames* frames) { given_frames = frames; }

uint64_t simwarp_call(const char* name, const void* arguments, size_t size) {
  if (is_fork_of_a_user) return NOT_INITIALIZED;
  if (is_callback) return NOT_PERMITTED;
  int saved = errno;
  Request request = {0};
  if (given_frames) request.frames = *given_frames;
  else simwarp_take_frames(&request.frames);
  given_frames = NULL;
  pthread_mutex_lock(&turn);
  if (!interpreter && server < 0) start_server();
  for (Deferred* first; (first = deferred); free(first)) {
    if (!(deferred = first->next)) end_of_deferred = &deferred;
    deliver(&(Request){0}, first->name, first->arguments, first->size);
  }
  /* An interpreter has its own lock, which a thread may hold while it calls. */
  if (interpreter) pthread_mutex_unlock(&turn);
  uint64_t result = deliver(&request, name, arguments, size);
  if (!interpreter) pthread_mutex_unlock(&turn);
  errno = saved;
  return result;
}

void simwarp_defer(const char* name, const void* arguments, size_t size) {
  Deferred* call = malloc(sizeof *call + size);
  if (!call) give_up("out of memory");
  *call = (Deferred){NULL, name, size};
  memcpy(call->arguments, arguments, size);
  pthread_mutex_lock(&turn);
  *end_of_deferred = call, end_of_deferred = &call->next;
  pthread_mutex_unlock(&turn);
}

/* The library that holds the module is being unloaded, or the program is ending. */
void simwarp_forget(uint64_t module) {
  if (pthread_mutex_trylock(&turn)) return; /* exit, while another thread is in a launch */
  for (end_of_deferred = &deferred; *end_of_deferred;) {
    Deferred* call = *end_of_deferred;
    if (call->arguments[0] == module) *end_of_deferred = call->next, free(call);
    else end_of_deferred = &call->next;
  }
  pthread_mutex_unlock(&turn);
}

void simwarp_attach(uint64_t (*serve)(const Request*)) { interpreter = serve; }

/* Device output goes through the program's own stream, to keep its place among the host's. */
void simwarp_print(const char* text, size_t size) { fwrite(text, 1, size, stdout); }

void simwarp_leave(int status) { fflush(NULL), _exit(status); }

static void* run_callback(void* given) {
  Answer call = *(Answer*)given;
  free(given);
  is_callback = 1;
  call.function(call.arguments[0], call.arguments[1], call.arguments[2], 0, 0, 0);
  return NULL;
}

/* As on a GPU it gets a thread, since it may need a lock that the caller holds. */
uint64_t simwarp_start_callback(Function* function, uint64_t a, uint64_t b, uint64_t c) {
  pthread_t thread;
  Answer* call = malloc(sizeof *call);
  if (call) *call = (Answer){function, {a, b, c}};
  if (!call || pthread_create(&thread, NULL, run_callback, call)) give_up("cannot start a thread");
  return thread;
}

uint64_t simwarp_has_ended(pthread_t thread, uint64_t seconds) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += seconds;
  return !pthread_timedjoin_np(thread, NULL, &deadline);
}

/* CUDA cannot be used in a fork of a process that has used it. */
static void after_fork(void) {
  turn = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  if (server >= 0) close(server), server = -1, is_fork_of_a_user = 1;
}

__attribute__((constructor)) static void begin(void) {
  pthread_atfork(NULL, NULL, after_fork);
  if (!getenv("SIMWARP_PYTHON")) return;
  python = strdup(getenv("SIMWARP_PYTHON"));
  /* So that a program that crashes or is interrupted keeps what it has printed. */
  setvbuf(stdout, NULL, _IOLBF, 0);
}

__attribute__((destructor)) static void end(void) { say_goodbye(); }
