// Wraps an artifact for the system's linker. The kernels stay data, under the artifact's checksum.

#include "Export.h"
#include "tile/Target/HostCode.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using ::tile::concat;
using ::tile::Result;
using ::tile::Status;

Result<std::string> mlir::tilec::emitObjectFile(std::string_view name, std::string_view artifact) {
  llvm::LLVMContext context;
  llvm::Module module("artifact", context);
  llvm::IRBuilder<> builder(context);
  auto define = [&](llvm::Constant *value, bool isConstant) {
    return new llvm::GlobalVariable(module, value->getType(), isConstant,
                                    llvm::GlobalValue::PrivateLinkage, value);
  };
  llvm::GlobalVariable *bytes =
      define(llvm::ConstantDataArray::getString(context, artifact, /*AddNull=*/false),
             /*isConstant=*/true);
  bytes->setSection(::tile::kArtifactSection);
  // A `TileLinkedArtifact`. A function gives it, since a program that uses a shared library's
  // variable gets a copy, of the size that it had when the program was linked.
  llvm::GlobalVariable *linked =
      define(llvm::ConstantStruct::getAnon({bytes, builder.getInt64(artifact.size()),
                                            llvm::ConstantPointerNull::get(builder.getPtrTy())}),
             /*isConstant=*/false);
  auto *getter =
      llvm::Function::Create(llvm::FunctionType::get(builder.getPtrTy(), /*isVarArg=*/false),
                             llvm::GlobalValue::ExternalLinkage, getArtifactSymbol(name), module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", getter));
  builder.CreateRet(linked);

  ::tile::HostOptions options{.optimize = false, .cpu = std::string(::tile::kCPULevels.front())};
  llvm::Error error = ::tile::optimizeForHost(module, options);
  auto object = error ? std::move(error) : ::tile::emitHostObject(module, options);
  if (!object)
    return Status(TILE_ERROR_INTERNAL, toString(object.takeError()));
  return std::move(*object);
}

namespace {

class TemporaryFile {
public:
  TemporaryFile() : error(llvm::sys::fs::createTemporaryFile("tilec", "", path)), remover(path) {}

  std::string read() const {
    auto buffer = llvm::MemoryBuffer::getFile(path);
    return buffer ? (*buffer)->getBuffer().str() : "";
  }

  llvm::SmallString<64> path;
  std::error_code error;

private:
  llvm::FileRemover remover;
};

} // namespace

Result<std::string> mlir::tilec::linkSharedLibrary(std::string_view object) {
  auto refuse = [](const std::string &cause) {
    return Status(TILE_ERROR_OPTION, "cannot link a shared library: " + cause);
  };
  llvm::ErrorOr<std::string> linker = llvm::sys::findProgramByName("ld");
  linker = linker ? linker : llvm::sys::findProgramByName("ld.lld");
  if (!linker)
    return refuse("there is no ld or ld.lld on PATH; an object file needs neither");

  TemporaryFile input, output, log;
  for (std::error_code error : {input.error, output.error, log.error})
    if (error)
      return refuse("cannot make a temporary file: " + error.message());
  auto write = [&](llvm::raw_ostream &stream) {
    stream << object;
    return llvm::Error::success();
  };
  if (llvm::Error error = llvm::writeToOutput(input.path, write))
    return refuse(toString(std::move(error)));
  std::string failure;
  int exitStatus = llvm::sys::ExecuteAndWait(
      *linker, {*linker, "-shared", "-z", "noexecstack", "-o", output.path, input.path},
      /*Env=*/std::nullopt, {{"", log.path.str(), log.path.str()}}, 0, 0, &failure);
  std::string library = output.read();
  if (exitStatus != 0 || library.empty())
    return refuse(concat(*linker, " failed: ", failure, llvm::StringRef(log.read()).rtrim().str()));
  return library;
}
